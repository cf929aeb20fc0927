"""The second paper's tables, from the runs of its short and long sequences."""

from functools import partial

import pandas as pd

from twoslice_experiments.findings import signed_rank
from twoslice_experiments.tables import (
    P_VALUE,
    ReportTable,
    mean_and_deviation,
    number,
    plain_table,
)

DECODER = ["method", "belief", "group"]
ACCURACIES = {"hamming": "Hamming", "tuple2": "2-tuple", "tuple3": "3-tuple", "zero_one": "0–1"}


def label(method: str, belief: str, group: int) -> str:
    if method == "exact":
        return "Exact"
    if method.startswith("beam"):
        return "Beam" if method == "beam" else f"Beam, effort {method.removeprefix('beam')}"
    name = "Iterative" if method == "iterative" else f"D = {group}" if group > 1 else "Ungrouped"
    return f"{name} {belief if belief == 'exact' else belief.upper()}"


def short_accuracy(runs: pd.DataFrame, model: str, table: int) -> ReportTable:
    part = runs[(runs.experiment == "short") & (runs.model == model)]
    measures = (
        {key: f"{name}, sampled" for key, name in ACCURACIES.items()}
        | {f"{key}_map": f"{name}, exact MAP" for key, name in ACCURACIES.items()}
        | {"likelihood_ratio": "Likelihood ratio", "effective_samples": "Effective samples"}
    )
    numbers = part.groupby(DECODER, sort=False)[list(measures)].mean()
    return ReportTable(
        f"Paper 2, Table {table}. The {model} model at T = {part.steps.max()}: mean accuracy over "
        f"{part.repetition.nunique()} sequences against the sampled classes and against the exact "
        f"MAP, and the likelihood ratio to the exact MAP. IS draws {part.samples.max():,} samples "
        "for each partition, and a tenth of that for each iterative round.",
        numbers.reset_index(),
        ["Measure", *(label(*decoder) for decoder in numbers.index)],
        [[name, *(_cell(key, value) for value in numbers[key])] for key, name in measures.items()],
    )


def long_accuracy(runs: pd.DataFrame) -> ReportTable:
    part = runs[(runs.experiment == "long") & ~runs.method.str.fullmatch(r"beam\d+")]
    measures = ACCURACIES | {"effective_samples": "Effective samples"}
    numbers = part.groupby(["model", "steps", *DECODER], sort=False)[list(measures)].mean()
    decoders = numbers.index.droplevel(["model", "steps"]).unique()
    rows = []
    for (model, steps), block in numbers.groupby(["model", "steps"], sort=False):
        block = block.droplevel(["model", "steps"]).reindex(decoders)
        for key, name in measures.items():
            rows.append([model.title(), str(steps), name, *(_cell(key, v) for v in block[key])])
    budgets = part.groupby("steps").samples.max().items()
    return ReportTable(
        f"Paper 2, Table 3. Mean accuracy over {part.repetition.nunique()} long sequences, against "
        "the sampled classes. Samples for each partition of IS: "
        + "; ".join(f"{samples:,} at T = {steps}" for steps, samples in budgets)
        + ", and a tenth for each iterative round. A dash: not run, or does not apply.",
        numbers.reset_index(),
        ["Model", "T", "Measure", *(label(*decoder) for decoder in decoders)],
        rows,
    )


def short_times(runs: pd.DataFrame) -> ReportTable:
    part = runs[runs.experiment == "short"]
    numbers = part.groupby(["model", *DECODER], sort=False).seconds.agg(
        seconds="mean", seconds_sd="std"
    )
    cells: dict[str, list[str]] = {}
    for (_, *decoder), (mean, deviation) in numbers.iterrows():
        cells.setdefault(label(*decoder), []).append(
            mean_and_deviation(1e3 * mean, 1e3 * deviation)
        )
    lengths = part.groupby("model", sort=False).steps.max().items()
    return ReportTable(
        "Paper 2, Table 4. Milliseconds of one core for a short sequence: mean ± standard "
        "deviation. Exact is our own enumeration, in place of the paper's HUGIN. Beam's time "
        "includes the posteriors of all hidden variables, and the path's probability.",
        numbers.reset_index(),
        ["Method", *(f"{model.title()}, T = {steps}" for model, steps in lengths)],
        [[name, *times] for name, times in cells.items()],
    )


def gap_summary(runs: pd.DataFrame) -> pd.DataFrame:
    part = runs[runs.experiment == "long"].groupby(["model", "steps", *DECODER], sort=False)
    return part[["gap", "seconds"]].mean().reset_index()


def gaps(runs: pd.DataFrame) -> ReportTable:
    numbers = gap_summary(runs)
    wide = numbers.pivot_table("gap", DECODER, ["model", "steps"], sort=False)
    return ReportTable(
        "Ours. How far each method's path is behind the best that any found for the same sequence: "
        "the mean difference of log p(path, evidence), in nats. Paths are scored by beam's filter "
        "at effort 10.",
        numbers,
        ["Method", *(f"{model.title()}, T = {steps}" for model, steps in wide)],
        [[label(*decoder), *(number(gap, 3) for gap in row)] for decoder, row in wide.iterrows()],
    )


def own_models(runs: pd.DataFrame) -> ReportTable:
    short = runs[runs.experiment == "short"].set_index(["model", "repetition"])
    beams = short.likelihood_ratio[short.method == "beam"].reindex(short.index)
    shortfall = beams.to_numpy() - short.likelihood_ratio
    part = short.assign(shortfall=shortfall).groupby(["model", *DECODER], sort=False)
    numbers = part[["steps", "hamming", "zero_one_map", "likelihood_ratio"]].mean()
    numbers = numbers.assign(p_value=part.shortfall.agg(signed_rank)).reset_index()
    return plain_table(
        "Short sequences of every model in the config: mean accuracy against the sampled classes, "
        "how often the path is the exact MAP, and its likelihood ratio to that. The p-value is "
        "of Wilcoxon's signed-rank test of that ratio against beam's.",
        numbers.assign(decoder=list(map(label, numbers.method, numbers.belief, numbers.group))),
        model=("Model", 0),
        steps=("T", 0),
        decoder=("Method", 0),
        hamming=("Hamming", 3),
        zero_one_map=("Exact MAP", 3),
        likelihood_ratio=("Likelihood ratio", 4),
        p_value=("p-value", P_VALUE),
    )


def softening(runs: pd.DataFrame) -> ReportTable:
    part = runs.groupby("variant", sort=False)
    return plain_table(
        f"Ours. The season model at T = {runs.steps.max()}, with its discrete tables or its "
        f"sensors changed: means over {runs.repetition.nunique()} sequences, which each variant "
        f"draws from the same random numbers. D = {runs.group.max()}, and IS draws "
        f"{runs.samples.max():,} samples for each partition. Likelihood ratios are to the "
        "variant's own exact MAP. That of a random path shows how many paths come near it.",
        part.mean().assign(effective_samples=part.effective_samples.median()).reset_index(),
        variant=("Variant", 0),
        least_probability=("Least probability", 3),
        likelihood_ratio_is=("Ratio, IS", 3),
        likelihood_ratio_vmp=("Ratio, VMP", 3),
        likelihood_ratio_random=("Ratio, a random path", 3),
        effective_samples=("Median effective samples", 1),
    )


def _cell(measure: str, value: float) -> str:
    return number(value, 1 if measure == "effective_samples" else 3)


TABLES = {
    "decoding_table1": partial(short_accuracy, model="season", table=1),
    "decoding_table2": partial(short_accuracy, model="finances", table=2),
    "decoding_table3": long_accuracy,
    "decoding_table4": short_times,
    "decoding_gap": gaps,
    "decoding_models": own_models,
    "decoding_softening": softening,
}
