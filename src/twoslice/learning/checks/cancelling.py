"""Lagged edges that only undo the paths through a third variable.

A model needs such an edge where an effect is not passed on, as with a moving average. It is seldom
a mechanism of its own.
"""

import numpy as np
import pandas as pd

from twoslice.learning.statistics import FamilyStatistics

MOST_DISCOUNT = 0.75  # of its evidence, for an edge that undoes as much as it weighs


def undone_shares(transition: FamilyStatistics) -> pd.Series:
    """From 0 to 1 for each lagged edge between two variables, by its two columns."""
    design, fit = transition.design, transition.regressions
    edges = pd.DataFrame(
        {"source": fit.sources, "to": fit.targets, "weight": fit.weights.mean(axis=0)}
    )
    edges = edges.assign(start=design.variables[fit.sources], lag=design.lags[fit.sources])
    edges = edges[~design.is_factor[fit.sources] & (edges.start != edges.to)].dropna()
    paths = edges.merge(edges, left_on="to", right_on="start", suffixes=("", "_on"))
    ends = [paths.start, paths.to_on, paths.lag + paths.lag_on]
    through = (paths.weight * paths.weight_on).groupby(ends).sum()
    lagged = edges[(edges.lag > 0) & (edges.weight != 0)]
    undone = -through.reindex(
        pd.MultiIndex.from_frame(lagged[["start", "to", "lag"]]), fill_value=0
    )
    shares = np.clip(undone.to_numpy() / lagged.weight.to_numpy(), 0, 1)
    return pd.Series(shares, [lagged.source, design.past + lagged.to])


def discount_cancelling(pairs: pd.DataFrame, shares: pd.Series) -> pd.DataFrame:
    """`pairs` is from `weigh_pairs`."""
    own = shares.reindex(pd.MultiIndex.from_frame(pairs[["source", "target"]]), fill_value=0)
    return pairs.assign(evidence=pairs.evidence * (1 - MOST_DISCOUNT * own.to_numpy()))
