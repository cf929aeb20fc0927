"""The tables of `Learned`, in which the design's columns get their names back."""

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit
from twoslice.learning.ranking import support_of
from twoslice.structure.pdag import Pdag
from twoslice.structure.scores import default_score

LEAST_AGREEMENT = 0.8  # among the resamples, for an edge within a step to count as oriented
EDGE = ["source", "target", "lag"]


def edge_table(
    initial: tuple[Pdag, SliceFit], transition: tuple[Pdag, SliceFit], further: list[SliceFit]
) -> pd.DataFrame:
    """From each slice's pattern and fit, and the further fits of `assemble`."""
    later = [_edges(*transition), *(_edges(None, fit) for fit in further)]
    tables = [_edges(*initial).assign(graph="initial"), pd.concat(later).assign(graph="transition")]
    table = pd.concat(tables).astype({"graph": "str"}).assign(agreement=np.nan)
    table["shape"] = table.pop("shape").where(table.weight.notna().to_numpy())
    table.insert(0, "graph", table.pop("graph"))
    return _without_plain_chain(table.sort_values(["graph", *EDGE]), transition[1])


def with_agreement(edges: pd.DataFrame, design: Design, pairs: pd.DataFrame) -> pd.DataFrame:
    """From the pairs of `rank`, with resamples."""
    resampled = _named(design, pairs.source, pairs.target).assign(graph="transition")
    resampled["agreement"] = pairs.agreement.to_numpy()
    found = edges[["graph", *EDGE]].merge(resampled, how="left", indicator=True)
    is_doubtful = (
        (found._merge == "both") & (found.lag == 0) & ~(found.agreement >= LEAST_AGREEMENT)
    )
    is_doubtful &= ~found.source.isin([*design.drivers, design.class_column])
    return edges.assign(oriented=edges.oriented & ~is_doubtful, agreement=found.agreement)


def only_causes(edges: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    terms = candidates.dropna(subset="reason").assign(graph="transition")
    return edges[edges.merge(terms, how="left").reason.isna()].reset_index(drop=True)


def with_doubt(edges: pd.DataFrame, design: Design, labels: tuple[str, ...]) -> pd.DataFrame:
    """Within a step, those from these labels to numbers are not oriented, nor unsettled curves."""
    is_doubtful = edges.source.isin(labels) & ~edges.target.isin(design.categories)
    is_bent = edges["shape"].isin(["curve", "product"]) & ~edges.source.isin(design.drivers)
    is_doubtful |= is_bent & edges.target.isin(design.unsettled)
    return edges.assign(oriented=edges.oriented & ~(is_doubtful & (edges.lag == 0)))


def candidate_table(
    transition: SliceFit, pairs: pd.DataFrame, further: list[SliceFit]
) -> pd.DataFrame:
    pairs = pairs.sort_values(["target", "source"])
    tables = [_named(transition.design, pairs.source, pairs.target)]
    tables[0][["score", "stability"]] = pairs[["support", "stability"]].to_numpy(float)
    # pandas 2 spells a missing value as "nan", which would make every edge no cause.
    tables[0]["reason"] = pairs.reason.astype("str").where(pairs.reason.notna()).array
    for fit in further:
        design, (sources, targets, _, _, strengths) = fit.design, fit.edges
        score = support_of(strengths, default_score(design.block()), design.lags[sources])
        tables.append(_named(design, sources, targets).assign(score=score))
    table = pd.concat(tables)
    # Single precision makes ties of scores that differ only in their last bits.
    order = np.argsort(-table.score.to_numpy(np.float32), kind="stable")
    return _without_plain_chain(table.take(order), transition)


def factor_table(transition: SliceFit) -> pd.DataFrame:
    design, edges = transition.design, transition.edges
    table = _named(design, edges.sources, design.past + edges.targets).assign(weight=edges.weights)
    table = table[design.is_factor[edges.sources] & design.responds[edges.targets]]
    return table.sort_values(EDGE, ignore_index=True).rename(columns={"source": "factor"})


def _without_plain_chain(table: pd.DataFrame, transition: SliceFit) -> pd.DataFrame:
    """Every class follows its last value, so that is listed only where it is linked to labels."""
    design, edges = transition.design, transition.edges
    ends = np.array([design.variables[edges.sources], edges.targets])
    if not (design.is_class[ends].any(axis=0) & design.is_label[ends].any(axis=0)).any():
        table = table[(table.source != design.class_column) | (table.target != design.class_column)]
    return table.reset_index(drop=True)


def _edges(pattern: Pdag | None, fit: SliceFit) -> pd.DataFrame:
    """With no pattern, only drivers orient edges."""
    design, (sources, targets, weights, errors, strengths) = fit.design, fit.edges
    nodes, oriented = design.past + targets, ~design.responds[design.variables[sources]]
    oriented |= design.lags[sources] > 0
    if pattern is not None:
        arcs = zip(sources.tolist(), nodes.tolist(), strict=True)
        oriented = np.array([a in pattern.parents[b] for a, b in arcs], bool)
    table, weights = _named(design, sources, nodes), weights.copy()
    for edge, link in design.links(sources, targets):
        weights[edge] += link.slope
    table = table.assign(oriented=oriented, weight=weights, strength=strengths, error=errors)
    arcs = zip(sources.tolist(), nodes.tolist(), strict=True)
    table["shape"] = pd.array([design.curved_arcs.get(arc, "line") for arc in arcs], "str")
    return table[~design.is_factor[sources]]


def _named(design: Design, sources: Ints, targets: Ints) -> pd.DataFrame:
    names = pd.array(design.names, dtype="str").take(design.variables)
    return pd.DataFrame(
        {"source": names.take(sources), "target": names.take(targets), "lag": design.lags[sources]}
    )
