"""The tables of `Learned`, in which the design's columns get their names back."""

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.ranking import evidence_of
from twoslice.learning.statistics import FamilyStatistics
from twoslice.structure.pdag import Pdag
from twoslice.structure.scores import default_score

LEAST_AGREEMENT = 0.8  # among the resamples, for an edge within a step to count as oriented
EDGE = ["source", "target", "lag"]


def edge_table(
    initial: tuple[Pdag, FamilyStatistics],
    transition: tuple[Pdag, FamilyStatistics],
    further: list[FamilyStatistics],
) -> pd.DataFrame:
    """From each slice's pattern and statistics, and the further statistics of `assemble`."""
    shares = _class_shares(transition[1].design)
    tables = [
        _edges(*own, shares).assign(graph=name)
        for name, own in (("initial", initial), ("transition", transition))
    ]
    tables += [_edges(None, each, np.ones(1)).assign(graph="transition") for each in further]
    table = pd.concat(tables).astype({"graph": "str"}).assign(agreement=np.nan)
    table.insert(0, "graph", table.pop("graph"))
    return table.sort_values(["graph", *EDGE], ignore_index=True)


def with_agreement(edges: pd.DataFrame, design: Design, pairs: pd.DataFrame) -> pd.DataFrame:
    """From the pairs of `weigh_by_stability`."""
    resampled = _named(design, pairs.source, pairs.target).assign(graph="transition")
    resampled["agreement"] = pairs.agreement.to_numpy()
    found = edges[["graph", *EDGE]].merge(resampled, how="left", indicator=True)
    is_doubtful = (
        (found._merge == "both") & (found.lag == 0) & ~(found.agreement >= LEAST_AGREEMENT)
    )
    is_doubtful &= ~found.source.isin(design.drivers)
    return edges.assign(oriented=edges.oriented & ~is_doubtful, agreement=found.agreement)


def with_doubt(edges: pd.DataFrame, design: Design, labels: tuple[str, ...]) -> pd.DataFrame:
    """The edges within a step from these labels to numbers are not oriented."""
    is_doubtful = edges.source.isin(labels) & ~edges.target.isin(design.categories)
    return edges.assign(oriented=edges.oriented & ~(is_doubtful & (edges.lag == 0)))


def candidate_table(
    design: Design, pairs: pd.DataFrame, further: list[FamilyStatistics]
) -> pd.DataFrame:
    pairs = pairs.sort_values(["target", "source"])
    tables = [_named(design, pairs.source, pairs.target)]
    tables[0][["score", "stability"]] = pairs[["evidence", "stability"]].to_numpy(float)
    for each in further:
        own, fit = each.design, each.regressions
        score = evidence_of(fit.strengths, default_score(own.block()), own.lags[fit.sources])
        tables.append(_named(own, fit.sources, fit.targets).assign(score=score))
    table = pd.concat(tables)
    # Single precision makes ties of scores that differ only in their last bits.
    order = np.argsort(-table.score.to_numpy(np.float32), kind="stable")
    return table.take(order).reset_index(drop=True)


def factor_table(transition: FamilyStatistics) -> pd.DataFrame:
    design, fit = transition.design, transition.regressions
    table = _named(design, fit.sources, design.past + fit.targets)
    table = table.assign(weight=_class_shares(design) @ fit.weights)
    table = table[design.is_factor[fit.sources] & design.responds[fit.targets]]
    return table.sort_values(EDGE, ignore_index=True).rename(columns={"source": "factor"})


def _class_shares(design: Design) -> Floats:
    return np.bincount(design.classes[design.rows], minlength=len(design.states)) / len(design.rows)


def _edges(pattern: Pdag | None, statistics: FamilyStatistics, shares: Floats) -> pd.DataFrame:
    """A weight that the class changes is averaged. With no pattern, only drivers orient edges."""
    design, fit = statistics.design, statistics.regressions
    targets, affected = design.past + fit.targets, design.past + np.flatnonzero(fit.class_effects)
    oriented = ~design.responds[design.variables[fit.sources]]
    if pattern is not None:
        arcs = zip(fit.sources.tolist(), targets.tolist(), strict=True)
        oriented = np.array([a in pattern.parents[b] for a, b in arcs], bool)
    table = _named(design, fit.sources, targets).assign(
        oriented=oriented, weight=shares @ fit.weights, strength=fit.strengths, error=fit.errors
    )[~design.is_factor[fit.sources]]
    if not len(affected):
        return table
    own = _named(design, affected, affected).assign(source=design.class_column, oriented=True)
    return pd.concat([table, own.assign(strength=fit.class_strengths[affected - design.past])])


def _named(design: Design, sources: Ints, targets: Ints) -> pd.DataFrame:
    names = pd.array(design.names, dtype="str").take(design.variables)
    return pd.DataFrame(
        {"source": names.take(sources), "target": names.take(targets), "lag": design.lags[sources]}
    )
