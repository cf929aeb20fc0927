"""The benchmarks' tables."""

import pandas as pd

from twoslice_experiments.benchmarks.categorical_tables import CATEGORICAL_TABLES
from twoslice_experiments.benchmarks.curve_tables import CURVE_TABLES
from twoslice_experiments.benchmarks.robustness_tables import ROBUSTNESS_TABLES
from twoslice_experiments.benchmarks.unlabelled_tables import UNLABELLED_TABLES
from twoslice_experiments.tables import ReportTable, plain_table

F1 = {"f1_adjacent": ("F1 Adj", 2), "f1_arrowhead_class": ("F1 Arr, classes", 2)}


def peers(runs: pd.DataFrame) -> ReportTable:
    ours = runs[runs.method == "search"].set_index("variables").seconds
    runs = runs.assign(ratio=runs.seconds / runs.variables.map(ours))
    return plain_table(
        f"Peers on the paper's {runs.network.iloc[0].title()} instance: one seed, timed once on "
        "one thread. Each has our penalty or level, and knowledge of time; FLOP takes none, so "
        "time orients its result. Our seconds are a whole learn --no-auto, with both graphs and "
        "the model; a peer's are its knowledge and the transition graph. FLOP takes no seed "
        "either, so its F1 can differ by several points between runs. flop has no restarts, "
        "flop-restarts has 20, and xges-base has no extended search. A time-out shows the limit, "
        "which says nothing of accuracy, and larger sizes are then not run.",
        runs.sort_values("variables", kind="stable"),
        variables=("Variables", 0),
        method=("Method", 0),
        **F1,
        seconds=("Seconds", 2),
        ratio=("× search", 1),
        status=("Status", 0),
    )


def scaling(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        f"A whole learn --no-auto on the {runs.network.iloc[0].title()} instance, with 5,000 "
        "transitions, on one thread. The peak is the whole process's, with the data. Correlations: "
        "numpy, in blocks.",
        runs.assign(ratio=runs.seconds / runs.correlation_seconds),
        variables=("Variables", 0),
        **F1,
        seconds=("Seconds", 2),
        correlation_seconds=("Correlations (s)", 2),
        ratio=("Ratio", 1),
        peak_gib=("Peak (GiB)", 2),
    )


def wide(runs: pd.DataFrame) -> ReportTable:
    first = runs.iloc[0]
    return plain_table(
        f"A whole learn --no-auto on the {first.network.title()} instance, with "
        f"{first.transitions:,} transitions, on {first.threads} threads. The peak is the whole "
        "process's, with the data. Saving and loading are of the model's file.",
        runs,
        variables=("Variables", 0),
        **F1,
        seconds=("Seconds", 0),
        processor_seconds=("Processor seconds", 0),
        peak_gib=("Peak (GiB)", 2),
        save_seconds=("Saving (s)", 1),
        load_seconds=("Loading (s)", 1),
    )


def parallelism(runs: pd.DataFrame) -> ReportTable:
    first = runs.iloc[0]
    return plain_table(
        f"A bound, not a measured speed-up. learn --no-auto on the {first.network.title()} "
        f"instance at {first.variables:,} variables is cut up as for {first.threads} threads, and "
        "its pieces are timed one by one. The chain is the longest of pieces that wait for each "
        "other.",
        runs.assign(bound=runs.work / runs.chain),
        stage=("Of", 0),
        work=("Work (s)", 2),
        chain=("Chain (s)", 2),
        bound=("Bound", 1),
    )


def threads(runs: pd.DataFrame) -> ReportTable:
    seconds = runs.pivot_table("seconds", ["network", "variables"], ["method", "threads"], "median")
    one, corrcoef = seconds["learn", 1], seconds["corrcoef", 1]
    more = {
        f"speed_up_{count}": one / taken for count, taken in seconds["learn"].items() if count > 1
    }
    numbers = pd.DataFrame({"seconds": one, "corrcoef": corrcoef, "ratio": one / corrcoef, **more})
    return plain_table(
        "A whole learn --no-auto beside numpy.corrcoef of its transitions: medians of "
        f"{runs.repetition.nunique()} turns, with no other job running.",
        numbers.reset_index(),
        network=("Network", 0),
        variables=("Variables", 0),
        seconds=("One thread (s)", 2),
        corrcoef=("corrcoef (s)", 2),
        ratio=("Ratio", 1),
        **{key: (f"Speed-up on {key.rpartition('_')[2]}", 2) for key in more},
    )


def bases(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "PEF with other base learners, each at its own defaults: means over "
        f"{', '.join(runs.network.unique())} and {runs.seed.nunique()} seeds, at "
        f"{runs.variables.max()} variables. Alone is the base learner on both slices, with no "
        "knowledge of time; trimmed is that graph without its edges within slice t. To save "
        "time, causal-learn-pc runs alone on the first network only, and a dash was not run alone. "
        "findings.md has the gains, paired by instance.",
        runs.groupby("base_learner", sort=False).mean(numeric_only=True).reset_index(),
        base_learner=("Base learner", 0),
        **F1,
        seconds=("Seconds", 2),
        **{
            f"{key}_{rival}": (f"{heading}, {rival}", digits)
            for rival in ("alone", "trimmed")
            for key, (heading, digits) in F1.items()
        },
    )


def beam(runs: pd.DataFrame) -> ReportTable:
    numbers = runs.groupby(["case", "steps"], sort=False).mean().reset_index()
    others = {"hmm": "hmmlearn", "length": "–"}
    return plain_table(
        "A whole decode by beam on one thread, with no other job running: means. IS is the paper's "
        "4-grouped sampler, as implemented here. hmm is a Gaussian HMM of 4 states and 3 sensors, "
        "beside hmmlearn's decode plus predict_proba, and beside its decode, which gives the path "
        "alone; ours always gives both. A ratio is the other's seconds over ours. length is one "
        "long sequence of the season model.",
        numbers.assign(
            other=numbers.case.map(lambda case: others.get(case, "IS")),
            ratio=numbers.other_seconds / numbers.seconds,
            ratio_path=numbers.other_path_seconds / numbers.seconds,
        ),
        case=("Case", 0),
        steps=("Steps", 0),
        seconds=("Seconds", 4),
        other=("Beside", 0),
        other_seconds=("Its seconds", 3),
        ratio=("Ratio", 1),
        differing_steps=("Differing classes", 0),
        largest_difference=("Largest posterior difference", 10),
        peak_gib=("Peak (GiB)", 2),
        other_path_seconds=("Its seconds, path alone", 3),
        ratio_path=("Ratio, path alone", 2),
    )


def reading(runs: pd.DataFrame) -> ReportTable:
    medians = runs.groupby("case", sort=False).median().reset_index()
    return plain_table(
        "From a CSV file to an array, beside pandas.read_csv, each with its default threads: "
        "medians over turns that alternate. rounded: normal numbers with 4 decimals. precise: "
        "with all their digits. coarse: with one decimal. whole: counts, with tabs. dated: "
        "rounded, with a column of times that both parse, and #N/A in 5% of cells. commas: "
        "rounded, with semicolons and decimal commas. pandas is told each file's dialect.",
        medians.assign(
            ratio=medians.seconds / medians.pandas_seconds,
            ratio_processor=medians.processor_seconds / medians.pandas_processor_seconds,
        ),
        case=("Case", 0),
        seconds=("Seconds", 3),
        pandas_seconds=("pandas' seconds", 3),
        ratio=("Ratio", 2),
        ratio_processor=("Ratio of processor time", 2),
    )


def shapes(runs: pd.DataFrame) -> ReportTable:
    medians = runs.groupby("case", sort=False).median().reset_index()
    return plain_table(
        "A whole decode by beam on one thread, beside a plain case of as many steps: medians of "
        "processor time, over turns that alternate. online: 12 classes and 40 readings, beside "
        "offline decoding of the same table. gap: the season model with all but the first and last "
        "100 steps skipped, beside the same with none skipped. short: the season model in "
        "sequences of 3 steps, beside one sequence. empty: 100 classes and 20 readings with 5% of "
        "cells empty, beside the same with none empty.",
        medians.assign(ratio=medians.seconds / medians.plain_seconds),
        case=("Case", 0),
        steps=("Steps", 0),
        seconds=("Seconds", 3),
        plain_seconds=("Seconds, plain", 3),
        ratio=("Ratio", 1),
    )


def fitting(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "learn --no-auto on one thread, beside the same without the class or with every cell. "
        "class: 5,000 rows in which the class flips the sign of some links and changes no mean, "
        "and 1,000 more to decode. empty: the Child instance with 10% of cells empty.",
        runs.assign(ratio=runs.seconds / runs.plain_seconds),
        case=("Case", 0),
        variables=("Variables", 0),
        seconds=("Seconds", 2),
        ratio=("× without", 1),
        decode_seconds=("Decoding (s)", 3),
        accuracy=("Accuracy", 3),
        flipped=("Flipped", 0),
        flipped_found=("Of them found", 0),
        others_found=("Others found", 0),
        f1_adjacent=("F1 Adj", 2),
        plain_f1_adjacent=("F1 Adj, full", 2),
    )


def monitoring(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "One mechanism of a simulated plant shifts by 2.5 deviations of its noise for 30 steps. "
        "Shares of trials in which the last step is an alarm, and in which that variable ranks "
        "first: by monitor, by its raw z-score, and by its mean z-score over the 30 steps. Speeds "
        "are in processor time, and the rows a second include setting the limit from 1,000 rows. "
        "A forecast is of 50 steps after 100 rows: of that model, with a plan that sets one "
        "variable for 25 steps, with a level for each reading, and with a hidden 2-state class.",
        runs,
        variables=("Variables", 0),
        trials=("Trials", 0),
        alarmed=("Alarm", 3),
        blamed=("monitor", 3),
        raw_last=("z-score", 3),
        raw_mean=("Mean z-score", 3),
        rows_per_second=("Rows a second", 0),
        online_milliseconds=("Online step (ms)", 2),
        forecast_seconds=("Forecast (s)", 2),
        plan_seconds=("With a plan", 2),
        levels_seconds=("With levels", 2),
        class_seconds=("With a class", 2),
    )


def effects(runs: pd.DataFrame) -> ReportTable:
    groups = runs.groupby(["kind", "rows"], sort=False)
    everything = runs.assign(kind="All", rows=None).groupby(["kind", "rows"], dropna=False)
    means = pd.concat(
        each.mean().assign(count=each.size(), error=each.held.sem()).reset_index()
        for each in (groups, everything)
    )
    return plain_table(
        "The 95% bands of effects, after learn with no option, on linear systems of four variables "
        "with random weights. The first variable is raised, and all are followed for 1 to 8 steps. "
        "Held is the share of the true responses other than 0 that lie in their bands, with its "
        "standard error over the simulations. The width is of those bands.",
        means,
        kind=("System", 0),
        rows=("Rows", 0),
        count=("Simulations", 0),
        held=("Held", 3),
        error=("Standard error", 3),
        zeros_held=("Responses of 0 held", 3),
        width=("Mean width", 3),
    )


TABLES = {
    f"{table.__name__}_table": table
    for table in (
        *(peers, scaling, threads, parallelism, wide),
        *(bases, beam, shapes, reading, fitting, monitoring, effects),
    )
} | {**ROBUSTNESS_TABLES, **UNLABELLED_TABLES, **CATEGORICAL_TABLES, **CURVE_TABLES}
