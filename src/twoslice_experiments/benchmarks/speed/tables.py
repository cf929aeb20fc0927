"""The tables of the speed benchmark. A ratio is our seconds over the other's."""

import pandas as pd

from twoslice_experiments.tables import ReportTable, plain_table

SHAPE = {"rows": ("Rows", 0), "variables": ("Variables", 0)}
SECONDS, RATIO, F1 = ("Seconds", 3), ("Ratio", 2), ("F1 Adj", 2)


def _part(runs: pd.DataFrame, *parts: str) -> pd.DataFrame:
    runs = runs[runs.part.isin(parts)]
    others = {"ratio": "other_seconds", "ratio_plain": "plain_seconds"}
    return runs.assign(
        **{key: runs.seconds / runs[other] for key, other in others.items() if other in runs}
    )


def _against(other: str) -> dict[str, tuple[str, int]]:
    return {"seconds": SECONDS, "other_seconds": (other, 3), "ratio": RATIO}


def jobs(runs: pd.DataFrame) -> ReportTable:
    runs = _part(runs, "job").query("work_growth.isna()")
    commands = runs.reindex(columns=["command_seconds", "reading_seconds"])
    return plain_table(
        "Each job on one thread, beside a peer or a floor: medians over turns that alternate. A "
        "ratio is our seconds over the other's. The VAR and T² only multiply by dense matrices of "
        "the table's width: they fit and filter nothing, and among many variables they are no "
        "floor for a sparse model. A command is timed once, as a new process that reads files and "
        "writes tables and a picture. Its floor is a process that reads the same table with "
        "pandas, and then the other's seconds.",
        runs.assign(
            ratio_command=commands.command_seconds / (commands.reading_seconds + runs.other_seconds)
        ),
        job=("Job", 0),
        **SHAPE,
        seconds=SECONDS,
        beside=("Beside", 0),
        other_seconds=("Its seconds", 5),
        ratio=("Ratio", 1),
        command_seconds=("Command (s)", 2),
        ratio_command=("× its floor", 1),
    )


def growth(runs: pd.DataFrame) -> ReportTable:
    runs = _part(runs, "job")
    large = runs[runs["size"] == "large"].set_index("job")
    runs = runs[runs.work_growth.notna()]
    return plain_table(
        "Each job at ten times the rows or the variables of its large input, timed once. Memory "
        "is what the job adds to its process's peak, and counts as at least 1 MiB. Work grows "
        "with the cells, and for learn with the rows and the pairs of variables.",
        runs.assign(
            ratio_time=runs.seconds / runs.job.map(large.seconds),
            ratio_memory=runs.mib.clip(1) / runs.job.map(large.mib.clip(1)),
        ),
        job=("Job", 0),
        size=("Ten times the", 0),
        **SHAPE,
        seconds=SECONDS,
        mib=("MiB", 0),
        work_growth=("× work", 0),
        ratio_time=("× time", 1),
        ratio_memory=("× memory", 1),
        ratio=("Ratio to its peer or floor", 1),
    )


def first_calls(runs: pd.DataFrame) -> ReportTable:
    runs = _part(runs, "first")
    return plain_table(
        "Processor seconds of two new processes that each call a job's function once, on its large "
        "input. The first starts with no compiled kernel.",
        runs.assign(more_seconds=runs.seconds - runs.other_seconds),
        job=("Job", 0),
        **SHAPE,
        seconds=("First", 1),
        other_seconds=("Second", 1),
        more_seconds=("Difference", 1),
    )


def networks(runs: pd.DataFrame) -> ReportTable:
    runs = _part(runs, "networks")
    means = runs[["ratio", "f1_adjacent"]].mean().to_frame().T.assign(job="Mean")
    return plain_table(
        "The default of learn on the first paper's instances, beside numpy.corrcoef of their 5,000 "
        "transitions: medians over turns that alternate, on one thread and one seed.",
        pd.concat([runs, means]),
        job=("Network", 0),
        variables=("Variables", 0),
        **_against("corrcoef (s)"),
        f1_adjacent=F1,
    )


def words(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "A table that is half words and half numbers, on one thread. It stands beside a table of "
        "words alone, and the quicker of pyAgrum's tabu searches with BIC and BDeu, whose loading "
        "is not timed. search goes from the table to the transition graph, which is all that "
        "pyAgrum finds. learn is the whole default, with its checks, initial graph and model.",
        _part(runs, "words"),
        job=("Network", 0),
        variables=("Variables", 0),
        method=("Method", 0),
        **_against("pyAgrum (s)"),
        plain_seconds=("Words alone (s)", 3),
        ratio_plain=("× words alone", 2),
        f1_adjacent=F1,
    )


def real(runs: pd.DataFrame) -> ReportTable:
    runs = _part(runs, "real", "panel")
    folders = runs.assign(quicker=runs.ratio < 1).groupby("folder", sort=False)
    totals = folders.agg(
        files=("job", "size"),
        longest_seconds=("seconds", "max"),
        quicker=("quicker", "sum"),
        ratio_worst=("ratio", "max"),
    )
    return plain_table(
        "The default of learn beside --no-auto, and beside PCMCI+ with ParCorr at the lags that "
        "learn chose: each timed once on one thread, on the training rows where there is a split. "
        "A row shows the folder's file with the highest ratio to --no-auto, and then all of its "
        "files. PCMCI+ is over where it was stopped, at 1.5 times our seconds and one more, so "
        "that a ratio to it is an upper bound. The panel has lags up to 4, noise with memory, and "
        "two hidden factors.",
        runs.loc[folders.ratio_plain.idxmax()].join(totals, on="folder"),
        folder=("Data", 0),
        job=("File", 0),
        **SHAPE,
        seconds=("Seconds", 2),
        ratio_plain=("× --no-auto", 1),
        other_seconds=("PCMCI+ (s)", 2),
        status=("PCMCI+", 0),
        files=("Files", 0),
        longest_seconds=("Most seconds", 2),
        quicker=("Quicker than PCMCI+", 0),
        ratio_worst=("Highest ratio to it", 2),
    )


def decoding(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "A whole decode on one thread: medians over turns that alternate. A Gaussian HMM is named "
        "by its states and sensors. hmmlearn finds the path and the posteriors, each at its best "
        "settings and array layout. IS is the second paper's 4-grouped sampler, as implemented "
        "here.",
        _part(runs, "decoding"),
        job=("Model", 0),
        rows=("Steps", 0),
        beside=("Beside", 0),
        **_against("Its seconds"),
        differing_steps=("Differing classes", 0),
        largest_difference=("Largest posterior difference", 10),
    )


def em(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "A whole fit of a Gaussian HMM, named by its states and sensors, from one poor start on "
        "one thread: medians over turns that alternate. hmmlearn has the quicker of its two "
        "implementations and array layouts, and stops as soon as it is within 0.01 nats of the "
        "lower of the two final log-likelihoods. The lead is ours less the one at which it stops.",
        _part(runs, "em"),
        job=("Model", 0),
        rows=("Steps", 0),
        **_against("hmmlearn's"),
        lead=("Lead (nats)", 3),
    )


def shapes(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "A whole decode by beam on one thread, beside a plain case of as many steps: medians over "
        "turns that alternate. online: 12 classes and 40 readings, beside offline decoding of the "
        "same table. A gap: the season model with all but the first and last 100 steps skipped, "
        "beside the same with none skipped. short: the season model in sequences of 3 steps, "
        "beside one sequence. empty: 100 classes and 20 readings with 5% of cells empty, beside "
        "the same with none empty.",
        _part(runs, "shapes"),
        job=("Case", 0),
        rows=("Steps", 0),
        **_against("Seconds, plain"),
    )


def parallelism(runs: pd.DataFrame) -> ReportTable:
    first = runs.iloc[0]
    return plain_table(
        f"learn --no-auto on the {first.job.title()} instance at {first.variables:,} variables, "
        "with 5,000 transitions, timed once. The bound is no measured speed-up: the work is cut "
        "up as for that many threads, and its pieces are timed one by one. Its seconds are those "
        "of the longest chain of pieces that wait for each other, and its speed-up is all work "
        "over that.",
        runs.assign(ratio=runs.work_seconds.fillna(first.seconds) / runs.seconds),
        kind=("Kind", 0),
        threads=("Threads", 0),
        seconds=("Seconds", 2),
        ratio=("Speed-up", 2),
    )


TABLES = {
    f"speed_{table.__name__}": table
    for table in (jobs, growth, first_calls, networks, words, real, decoding)
} | {"em_speed": em, "shapes_table": shapes, "parallelism_table": parallelism}
