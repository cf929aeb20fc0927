"""The table of forecasts on public data."""

import pandas as pd

from twoslice_experiments.benchmarks.real.forecasters import AUTOREGRESSION, RIDGE
from twoslice_experiments.tables import ReportTable, plain_table

TITLES = {
    "exchange_rate": "Exchange rates",
    "bikes": "Bikes",
    "economy": "FRED-MD",
    "danube": "Rivers",
    "office": "Office",
    "co2": "Carbon dioxide",
    "elnino": "El Niño",
    "sunspots": "Sunspots",
}
PUBLISHED = {"PatchTST": 0.385, "FITS": 0.372}  # squared errors on ETTh1
SUMMARIES = dict.fromkeys(["squared_error", "coverage", "negative", "seconds"], "mean") | {
    "to_autoregression": "median",
    "least_hour": "min",
    "setting": "first",
}
CAPTION = (
    "Forecasts from every origin of a later stretch, by models that were fitted once, to the "
    "training rows. forecast has learn's default model. A peer sees each scored column's own past, "
    "with an empty cell filled by the last reading, and is told the season. The direct ridge has "
    "weights for each step ahead; the last fifth of the training rows chooses its setting, and "
    "gives its intervals. AIC chooses the autoregression's order, up to 12 or two seasons, and "
    "the trend and season of ETS, whose errors are additive. Squared errors are of columns "
    "standardised on the training rows, as means over the columns and the steps ahead. The ratio "
    "to the autoregression is the median of the columns' ratios. That is the measure for FRED-MD, "
    "where a few columns make up most of the mean. Coverage is of 95% intervals. For bikes, the "
    "least coverage of a column at any hour of the day, and the share of lower limits below 0, "
    "are from every 25th origin. Seconds are of one thread, for fitting and all origins. Data: "
    "ETTh1, Zhou et al., 2021 (CC BY-ND 4.0); exchange rates, Lai et al., 2018; bikes, Fanaee-T "
    "and Gama, 2013; FRED-MD, McCracken and Ng, 2016; rivers, Bayerisches Landesamt für Umwelt; "
    "office, Candanedo and Feldheim, 2016; carbon dioxide, Keeling and Whorf, 2004; El Niño and "
    "sunspots, NOAA."
)


def forecasts(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.task == "forecasts"]
    runs = runs.assign(to_autoregression=_ratios(runs, AUTOREGRESSION, ["case", "variable"]))
    by_method = runs.reindex(columns=["case", "method", *SUMMARIES])
    means = by_method.groupby(["case", "method"], sort=False, as_index=False).agg(SUMMARIES)
    published = pd.DataFrame(
        {"case": "ETTh1", "method": f"{name}, as others published it", "squared_error": error}
        for name, error in PUBLISHED.items()
    )
    means = pd.concat([means, published[published.case.isin(means.case)]])
    means = pd.concat((rows for _, rows in means.groupby("case", sort=False)), ignore_index=True)
    return plain_table(
        CAPTION,
        means.assign(to_ridge=_ratios(means, RIDGE, ["case"]), case=means.case.replace(TITLES)),
        case=("Data", 0),
        method=("Method", 0),
        squared_error=("Squared error", 4),
        to_ridge=("Ratio to the ridge", 3),
        to_autoregression=("Median ratio to the autoregression", 3),
        coverage=("Coverage", 3),
        least_hour=("At the worst hour", 3),
        negative=("Limits below 0", 3),
        seconds=("Seconds", 1),
        setting=("Chosen", 0),
    )


def _ratios(rows: pd.DataFrame, peer: str, keys: list[str]) -> pd.Series:
    of_peer = rows.squared_error.where(rows.method == peer)
    return rows.squared_error / of_peer.groupby([rows[key] for key in keys]).transform("max")
