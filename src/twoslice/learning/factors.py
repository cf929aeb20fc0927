"""Hidden common causes, by structural EM: fit the factors given the graph, search, and repeat.

Each reading depends on its parents and on all factors, now and at some lags. The factors follow a
vector autoregression. The result is a draw of them, which later steps take for data.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded, eigh
from scipy.linalg.lapack import dtbtrs
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh

from twoslice.compute import Floats, Ints, progress_bar, spans
from twoslice.compute.draws import generator
from twoslice.compute.jobs import check_stop
from twoslice.compute.threads import BLOCK_COLUMNS
from twoslice.learning.design import Design, factor_lags
from twoslice.learning.learner import Learner
from twoslice.learning.options import MOST_FACTORS
from twoslice.structure.correlations import shared_parts
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.scores import default_score
from twoslice.structure.search import search

# For each of two starts: steps of EM at most, before each search and after the last. After a light
# start, edges may keep what is a factor's. After a thorough one, a factor may keep an edge's.
# The second goes on only while it is the better, which it is at once where the first is stuck.
SCHEDULES = (2, 4, 6, 8, 10, 12, 12, 12), (14, 12, 12, 12, 12, 12, 12)
DRAWN_ROWS, MOST_DRAWS = 8000, 50  # to estimate the posterior covariance
LAGGED_LOADING = 2.0  # its cost, as in the AIC: most are 0, and should only not be rewarded
RIDGE = 1e-8
LEAST_VARIANCE = 1e-6  # of a reading's own noise, where the reading's variance is 1


class FactorFit(NamedTuple):
    means: Floats  # (steps, factors): of the posterior
    draws: Floats  # (steps, factors, draws): from the posterior, less its mean
    score: float = math.inf  # -2 log-likelihood, with the factors summed out, plus penalties


class Potential(NamedTuple):
    """At each of some steps, the density gains exp(pull·w - w·precision·w / 2).

    There, w holds the factors at each of the lags in turn.
    """

    steps: Ints
    lags: list[int]
    precision: Floats  # (lags × factors, lags × factors)
    pulls: Floats  # (steps, lags × factors)


class FactorSample:
    """A design's standardised columns, as EM needs them. `cells` has shape (columns, rows).

    Steps are numbered by their place in `design.present`.
    """

    def __init__(self, whole: Design, dag: Pdag, threads: int) -> None:
        """Without any factors, and given the class and the labels that move numbers in the DAG."""
        chosen, labelled = whole.is_numeric & ~whole.is_factor[whole.past :], whole.labelled()
        self.design = design = labelled.only(chosen)
        self.columns = whole.columns_of(chosen)
        self.correlations = correlations = design.whole_block(threads)
        self.lags = factor_lags(design.past_lags)
        self.targets = design.past + np.flatnonzero(design.responds)
        is_row = np.isin(design.present, design.rows)
        self.rows, self.others = np.flatnonzero(is_row), np.flatnonzero(~is_row)
        firsts = design.values[design.present[~is_row]]
        self.first_values = (firsts - design.centres) / design.scales
        marks = _moving_labels(labelled, dag).T
        marks -= marks.mean(axis=1, keepdims=True)
        self._contrasts = shared_parts(marks, marks @ marks.T)  # orthonormal
        deviations = np.where(correlations.deviations > 0, correlations.deviations, np.inf)
        self.cells = np.empty((design.size, len(design.rows)))
        self.label_parts = np.empty((len(self._contrasts), design.size))
        for part in spans(0, design.size, BLOCK_COLUMNS):
            cells = design.cells(np.r_[part]) - correlations.means[part, None]
            cells /= deviations[part, None]
            self.cells[part] = self.centred(cells)
            self.label_parts[:, part] = self._contrasts @ cells.T / np.sqrt(len(design.rows))
        self._lagged_rows = self.rows - np.array(self.lags)[:, None]

    def centred(self, series: Floats) -> Floats:
        """Shape (series, rows), less what a constant and the labels explain, as `cells` are."""
        series = series - series.mean(axis=1, keepdims=True)
        if len(self._contrasts):
            series -= series @ self._contrasts.T @ self._contrasts
        return series

    def lagged(self, series: Floats) -> Floats:
        """From shape (steps, factors, ...) to (factor lags × factors, all else × rows)."""
        by_factor = np.moveaxis(series, 0, -1).copy()
        return np.vstack(
            [by_factor.take(rows, -1).reshape(len(by_factor), -1) for rows in self._lagged_rows]
        )

    def regress(self, dag: Pdag, shared: Floats) -> tuple[csr_array, Floats]:
        """The weights that turn the columns into the targets' residuals, and their variances.

        `shared` is the part of each column that the labels and the factors explain.
        """
        arcs = dag.adjacency()[self.targets]
        counts, variances = np.diff(arcs.indptr), np.empty(len(self.targets))
        for count in np.unique(counts):
            alike = np.flatnonzero(counts == count)
            edges = arcs.indptr[alike, None] + np.arange(count)
            family = np.column_stack([arcs.indices[edges], self.targets[alike]])
            parts = shared.T[family]
            left = self.correlations.matrix[family[:, :, None], family[:, None]] - parts @ parts.mT
            among = left[:, :-1, :-1] + self.correlations.floor * np.eye(count)
            arcs.data[edges] = slopes = np.linalg.solve(among, left[:, :-1, -1:])[..., 0]
            variances[alike] = left[:, -1, -1] - (slopes * left[:, -1, :-1]).sum(axis=1)
        places = np.arange(len(counts)), self.targets
        whole = csr_array((np.ones(len(counts)), places), shape=arcs.shape)
        return whole - arcs, np.maximum(variances, LEAST_VARIANCE)


def most_factors(readings: int) -> int:
    """With more, the factors could not be told from the readings' own noise."""
    return min(MOST_FACTORS, max(readings - 1, 0) // 2)


def fit_factors(
    sample: FactorSample, learner: Learner, count: int, enough: float = -math.inf
) -> tuple[Floats, float]:
    """A draw of the factors, shape (the design's steps, count), and the model's score.

    It stops early once the score is under `enough`.
    """
    design, rng = sample.design, generator(learner.seed, "factors")
    draws = min(MOST_DRAWS, math.ceil(DRAWN_ROWS / len(sample.rows)))
    noise = rng.standard_normal((len(design.present), count, draws))
    rules, size = learner.knowledge.rules(design), len(design.names)
    memories = [(target - size, target) for target in sample.targets.tolist() if design.past]
    best_dag = first_dag = Pdag(design.size, memories)
    draft = learner.drafting(design.past_lags).draft
    best = start = _principal_components(sample, first_dag, noise)
    worthwhile = default_score(sample.correlations).penalty * (1 + size / 20)
    with progress_bar("Fitting factors", unit="round") as bar:
        for first, *later in SCHEDULES:
            fit = _converge(sample, first_dag, start, noise, first)
            for iterations in later:
                scorer = numeric_scorer(sample.correlations.less(_moments(sample, fit)[2]))
                dag = search(scorer, design.past, rules, learner.seed, learner.threads, draft)
                fit = _converge(sample, dag, fit, noise, iterations)
                if (gain := best.score - fit.score) > 0:
                    best, best_dag = fit, dag
                bar.update()
                if gain < worthwhile or best.score < enough:
                    break
            if best.score < enough:
                break
    values = np.zeros((len(design.values), count))
    values[design.present] = _standard_form(sample, best_dag, best)
    return values, best.score


def score_without_factors(sample: FactorSample, dag: Pdag) -> float:
    _, variances = sample.regress(dag, sample.label_parts)
    return sample.correlations.rows * (np.log(variances) + 1).sum() + _penalties(sample, dag, 0)


def smooth_factors(potentials: list[Potential], noise: Floats) -> tuple[Floats, Floats, float]:
    """The posterior of the factors at all steps, from one banded system of equations.

    Returns its mean, draws about that, and -2 log of the potentials' integral, less a constant.
    `noise` is standard normal, and has the draws' shape: (steps, factors, draws).
    """
    steps, count, _ = noise.shape
    width = count * (1 + max(lag for each in potentials for lag in each.lags))
    terms = [(each, lag) for each in potentials for lag in each.lags]
    is_reached, pull, columns = np.zeros((len(terms), steps)), np.zeros(steps * count), []
    for marks, (each, lag) in zip(is_reached, terms, strict=True):
        marks[each.steps - lag] = 1
    for each in potentials:
        places = (np.arange(count) - count * np.array(each.lags)[:, None]).ravel()
        below, above = np.nonzero(places[:, None] >= places)
        # For each entry, its column of the precision, from the diagonal down.
        columns.append(np.zeros((len(places), width)))
        columns[-1][above, places[below] - places[above]] = each.precision[below, above]
        entries = places[:, None] + count * each.steps
        pull += np.bincount(entries.ravel(), each.pulls.T.ravel(), len(pull))
    band = is_reached.T @ np.vstack(columns).reshape(len(terms), -1)
    root = cholesky_banded(band.reshape(-1, width).T, True, lower=True, check_finite=False)
    mean = cho_solve_banded((root, True), pull, check_finite=False)
    draws, _ = dtbtrs(root, noise.reshape(steps * count, -1), uplo="L", trans="T")
    deviance = 2 * np.log(root[0]).sum() - pull @ mean
    return mean.reshape(steps, count), draws.reshape(noise.shape), float(deviance)


def _principal_components(sample: FactorSample, dag: Pdag, noise: Floats) -> FactorFit:
    """Of the residuals. A start with few edges lets the factors explain all that they can."""
    weights, variances = sample.regress(dag, sample.label_parts)
    weights = weights / np.sqrt(variances)[:, None]
    by_labels = weights @ sample.label_parts.T
    among = weights @ (weights @ sample.correlations.matrix).T - by_labels @ by_labels.T
    sizes, directions = eigsh(among, noise.shape[1], which="LA", v0=np.linspace(1, 2, len(among)))
    sizes = np.maximum(sizes, 1)
    means = np.zeros(noise.shape[:2])
    means[sample.rows] = sample.cells.T @ (
        weights.T @ (directions * _signs(directions) / np.sqrt(sizes))
    )
    return FactorFit(means, noise / np.sqrt(sizes)[:, None])


def _converge(
    sample: FactorSample, dag: Pdag, fit: FactorFit, noise: Floats, iterations: int
) -> FactorFit:
    """EM crawls where factors and edges can stand in for each other, so it gains momentum."""
    slight = 0.2 + len(sample.targets) * noise.shape[1] / 100
    before, fit, run = fit, _em_step(sample, dag, fit, noise), 1
    for _ in range(iterations - 1):
        check_stop()
        momentum = run / (run + 0.5)
        means = fit.means + momentum * (fit.means - before.means)
        draws = fit.draws + momentum * (fit.draws - before.draws)
        stepped = _em_step(sample, dag, FactorFit(means, draws), noise)
        if run and stepped.score > fit.score:  # it overshot
            run = 0
            continue
        before, fit, run = fit, stepped, run + 1
        if before.score - fit.score < slight:
            break
    return fit


def _moments(sample: FactorSample, fit: FactorFit) -> tuple[Floats, Floats, Floats]:
    """The lagged factors' expected covariances with the columns and with each other.

    Last comes the part of each column that they and the labels explain.
    """
    means, draws = sample.centred(sample.lagged(fit.means)), sample.lagged(fit.draws)
    among = means @ means.T / len(means.T) + draws @ draws.T / len(draws.T)
    among += RIDGE * np.eye(len(among))
    across = means @ sample.cells.T / len(means.T)
    return across, among, np.vstack([sample.label_parts, shared_parts(across, among)])


def _em_step(sample: FactorSample, dag: Pdag, fit: FactorFit, noise: Floats) -> FactorFit:
    """One step of EM for residual[t] = loadings @ factors[t, t-1, ...] + noise.

    The M-step fits the readings' regressions, the loadings and the factors' dynamics. Given
    those, the factors are jointly Gaussian, and the E-step is a banded Cholesky solve.
    """
    count, rows = noise.shape[1], len(sample.rows)
    across, among, shared = _moments(sample, fit)
    weights, variances = sample.regress(dag, shared)
    explained = weights @ across.T
    loadings = np.linalg.solve(among, explained.T).T
    shocks, shock_covariance = _dynamics(among, count)

    scaled = loadings / variances[:, None]
    precision = loadings.T @ scaled + shocks.T @ np.linalg.solve(shock_covariance, shocks)
    fitted = Potential(sample.rows, sample.lags, precision, (scaled.T @ weights @ sample.cells).T)
    start, deviance = _starts(sample, across[:count], among[:count, :count])
    means, draws, integral = smooth_factors([fitted, start], noise)

    by_row = (np.log(variances) + 1).sum() + (explained * scaled).sum()
    by_row += np.linalg.slogdet(shock_covariance)[1] + (deviance + integral) / rows
    return FactorFit(
        means, draws, sample.correlations.rows * by_row + _penalties(sample, dag, count)
    )


def _dynamics(among: Floats, count: int) -> tuple[Floats, Floats]:
    """The weights that turn the lagged factors into their innovations, and those' covariance."""
    slopes = np.linalg.solve(among[count:, count:], among[count:, :count])
    shocks = np.hstack([np.eye(count), -slopes.T])
    return shocks, shocks @ among @ shocks.T


def _starts(sample: FactorSample, across: Floats, among: Floats) -> tuple[Potential, float]:
    """The factors' prior at the steps that are no rows, such as a sequence's first.

    It is their regression on a summary of that step's readings. Also gives -2 log its constant.
    """
    present = slice(sample.design.past, None)
    across = across[:, present]
    unexplained = 1 - (across * np.linalg.solve(among, across)).sum(axis=0)
    summary = across / np.maximum(unexplained, 0.01)
    spread = summary @ sample.correlations.matrix[present, present] @ summary.T
    slopes = across @ summary.T @ np.linalg.pinv(spread, hermitian=True) @ summary
    precision = np.linalg.inv(among - slopes @ across.T)
    means = sample.first_values @ slopes.T
    deviance = (means @ precision * means).sum() - len(means) * np.linalg.slogdet(precision)[1]
    return Potential(sample.others, [0], precision, means @ precision), deviance


def _penalties(sample: FactorSample, dag: Pdag, count: int) -> float:
    """A loading costs what an edge does, or a factor could replace a reading with many children."""
    edges = sum(len(dag.parents[target]) for target in sample.targets)
    loadings = count * (len(sample.targets) + 1)
    lagged = LAGGED_LOADING * loadings * (len(sample.lags) - 1)
    return default_score(sample.correlations).penalty * (edges + loadings) + lagged


def _standard_form(sample: FactorSample, dag: Pdag, fit: FactorFit) -> Floats:
    """A draw, turned so that the factors have independent innovations, the strongest first."""
    count = fit.means.shape[1]
    across, among, shared = _moments(sample, fit)
    weights, variances = sample.regress(dag, shared)
    loadings = np.linalg.solve(among, (weights @ across.T).T)[:count].T
    root = np.linalg.cholesky(_dynamics(among, count)[1])
    loadings = loadings / np.sqrt(variances)[:, None] @ root
    turn = eigh(loadings.T @ loadings)[1][:, ::-1]
    turn *= _signs(loadings @ turn)
    values = (fit.means + fit.draws[..., 0]) @ np.linalg.inv(root).T @ turn
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _signs(directions: Floats) -> Ints:
    """An eigenvector's sign would otherwise depend on rounding, and so on the units."""
    return np.where(directions.sum(axis=0) < 0, -1, 1)


def _moving_labels(design: Design, dag: Pdag) -> Floats:
    """Indicators over the rows: of the class, and of each label at the lags where it acts."""
    sources = [a for a, b in dag.arcs() if design.is_numeric[design.variables[b]]]
    moving = np.zeros((design.depth + 1, len(design.names)), bool)
    moving[design.lags[sources], design.variables[sources]] = True
    lags = sorted({0, *np.flatnonzero((moving & design.is_label).any(axis=1))})
    return np.hstack([design.indicators(moving[lag])[design.rows - lag] for lag in lags])
