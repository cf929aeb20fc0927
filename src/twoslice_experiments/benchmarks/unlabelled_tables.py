"""The tables of learning without labels."""

import pandas as pd

from twoslice_experiments.tables import ReportTable, plain_table


def regimes(runs: pd.DataFrame) -> ReportTable:
    groups = runs.assign(right=runs.found == runs.regimes).groupby(["regimes", "variables"])
    extremes = groups.agg(runs=("seed", "size"), right=("right", "sum"), worst=("accuracy", "min"))
    return plain_table(
        "learn --no-auto --regimes auto on a simulated plant, on two threads: means over seeds. "
        "Regimes last 100 rows on average and share their means, and each draws its own sign and "
        "size for the same third of the weights. Rows are right under the best one-to-one naming. "
        "hmmlearn is told the number of regimes, and has the best of three starts by the true "
        "labels. It has each row beside the last, with full covariances, up to 100 variables. "
        "Above, it has diagonal ones, and so sees no dependence.",
        groups.mean().assign(**extremes).reset_index(),
        regimes=("Regimes", 0),
        variables=("Variables", 0),
        runs=("Seeds", 0),
        right=("With the right number", 0),
        accuracy=("Rows right", 4),
        worst=("In the worst seed", 4),
        true_accuracy=("By the true model", 4),
        hmmlearn_accuracy=("By hmmlearn", 4),
        f1_adjacent=("F1 Adj", 2),
        plain_f1_adjacent=("F1 Adj, without regimes", 2),
        seconds=("Seconds", 1),
    )


def recovery(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "fit on the second paper's models, from sequences of 100 steps without labels. The start "
        "has flatter probabilities, 8 times the variances, intercepts moved by about a deviation, "
        "and weights up to a tenth smaller. A shortfall is the true model's log-likelihood less "
        "the other's, in nats a step. Shortfalls and decoding accuracies are on as many new steps, "
        "with the states' names as fit leaves them. Seconds are of one thread.",
        runs,
        case=("Model", 0),
        steps=("Steps", 0),
        seed=("Seed", 0),
        start_shortfall=("Shortfall, start", 3),
        shortfall=("Shortfall, fitted", 4),
        start_accuracy=("Accuracy, start", 3),
        accuracy=("Accuracy, fitted", 3),
        true_accuracy=("Accuracy, true", 3),
        seconds=("Seconds", 1),
    )


UNLABELLED_TABLES = {"regimes_table": regimes, "em_table": recovery}
