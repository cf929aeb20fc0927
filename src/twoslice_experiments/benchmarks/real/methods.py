"""Other methods that find links in series of shape (runs, steps, variables)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from twoslice.compute import Floats
from twoslice_experiments.benchmarks.real.scoring import Links

LEVELS = (0.2, 0.05, 0.01, 1e-3, 1e-4, 1e-6, 1e-10, 1e-15, 1e-20, 1e-30, 1e-50)
WEIGHTS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)


class RankedLinks(NamedTuple):
    scores: Floats  # by source and target, each pair at its best lag
    reports: dict[str, Links]  # the pairs that it reports, at each threshold


def all_pairs(runs: Floats) -> RankedLinks:
    ones = np.ones((runs.shape[2],) * 2)
    return RankedLinks(ones, {"": ones > 0})


def given_own_past(runs: Floats) -> RankedLinks:
    """The partial correlation at lag 1, given only the target's last value."""
    now, past = _lagged(runs, 1)
    size, freedom = now.shape[1], len(now) - 3
    matrix = np.corrcoef(past, now, rowvar=False)
    across, within = matrix[:size, size:], matrix[:size, :size] - np.eye(size)
    autocorrelations = across.diagonal()
    partial = abs(across - within * autocorrelations) / np.sqrt(
        (1 - within**2) * (1 - autocorrelations**2)
    )
    return _tested(partial, stats.beta.sf(partial**2, 1 / 2, freedom / 2))


def granger(runs: Floats, lags: int, ridge: float) -> RankedLinks:
    """The F test of all of a source's lags, in one vector autoregression.

    `ridge` shrinks all weights but those of the target's own past, which helps where rows are few.
    """
    now, past = _lagged(runs, lags)
    size, products = now.shape[1], past.T @ past
    columns = np.arange(lags * size).reshape(lags, size).T  # of each source
    statistics, freedom = np.zeros((size, size)), np.zeros(size)
    for target, values in enumerate(now.T):
        shrunk = np.arange(lags * size) % size != target
        inverse = np.linalg.inv(products + np.diag(ridge * len(now) * shrunk))
        weights = inverse @ (values @ past)
        freedom[target] = len(now) - 1 - np.sum(inverse * products)
        noise = np.sum((values - past @ weights) ** 2) / freedom[target]
        covariance = noise * inverse @ products @ inverse
        blocks, slopes = covariance[columns[:, :, None], columns[:, None]], weights[columns]
        statistics[:, target] = (
            np.einsum("si,sij,sj->s", slopes, np.linalg.inv(blocks), slopes) / lags
        )
    return _tested(statistics, stats.f.sf(statistics, lags, freedom))


def pcmci(runs: Floats, least_lag: int) -> RankedLinks:
    found = _tigramite(runs).run_pcmci(tau_min=least_lag, tau_max=1, pc_alpha=0.05)
    strengths, p_values = (found[key][:, :, least_lag:] for key in ("val_matrix", "p_matrix"))
    return _tested(abs(strengths).max(axis=2), p_values.min(axis=2))


def pcmci_plus(runs: Floats, lags: int, least_lag: int, alpha: float) -> RankedLinks:
    """A link that it cannot orient counts both ways, which scores better than a guess."""
    found = _tigramite(runs).run_pcmciplus(tau_min=least_lag, tau_max=lags, pc_alpha=alpha)
    strengths = np.where(found["graph"] == "<--", 0, abs(found["val_matrix"]))
    p_values = np.where(np.isin(found["graph"], ["", "<--"]), 1, found["p_matrix"])
    return _tested(strengths[:, :, least_lag:].max(axis=2), p_values.min(axis=2), alpha)


def var_lingam(runs: Floats, lags: int, least_lag: int, prune: bool, order: str) -> RankedLinks:
    """For one run. The data are standardised, and so are the weights."""
    from causallearn.search.FCMBased.lingam import VARLiNGAM

    (values,) = _standardised(runs)
    model = VARLiNGAM(lags, criterion=None, prune=prune, lingam_model=_lingam(order))
    return _weighed(model.fit(values).adjacency_matrices_[least_lag:])


def pooled_var_lingam(runs: Floats, least_lag: int, ridge: float, order: str) -> RankedLinks:
    """VARLiNGAM's steps at lag 1, unpruned. The library would join one run's end to the next."""
    now, past = _lagged(runs, 1)
    identity = np.eye(now.shape[1])
    # Shrunk towards no change, or 100 variables on 200 rows would leave singular residuals.
    penalty = ridge * len(now) * identity
    weights = np.linalg.solve(past.T @ past + penalty, past.T @ now + penalty)
    within = _lingam(order).fit(now - past @ weights).adjacency_matrix_
    return _weighed(np.stack([within, (identity - within) @ weights.T])[least_lag:])


def _standardised(runs: Floats) -> Floats:
    return (runs - runs.mean(axis=(0, 1))) / runs.std(axis=(0, 1))


def _lagged(runs: Floats, lags: int) -> tuple[Floats, Floats]:
    """Each step, and the steps before it in its own run. Centring stands in for an intercept."""
    runs, steps = _standardised(runs), runs.shape[1]
    shifted = [np.concatenate(runs[:, lags - lag : steps - lag]) for lag in range(lags + 1)]
    now, *past = (rows - rows.mean(axis=0) for rows in shifted)
    return now, np.hstack(past)


def _tigramite(runs: Floats) -> Any:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    return PCMCI(DataFrame(runs, analysis_mode="multiple"), ParCorr())


def _lingam(order: str) -> Any:
    from causallearn.search.FCMBased.lingam import DirectLiNGAM, ICALiNGAM

    return {"direct": DirectLiNGAM, "ica": ICALiNGAM}[order](random_state=0)


def _tested(scores: Floats, p_values: Floats, highest: float = 1) -> RankedLinks:
    levels = [level for level in LEVELS if level <= highest]
    return RankedLinks(scores, {f"p < {level:g}": p_values < level for level in levels})


def _weighed(weights: Floats) -> RankedLinks:
    """From LiNGAM's weights, by lag, target and source."""
    scores = abs(weights).max(axis=0).T
    return RankedLinks(scores, {f"weight > {least:g}": scores > least for least in WEIGHTS})
