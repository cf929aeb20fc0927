"""The tables `edges` and `candidates`, in which the design's columns get their names back."""

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.design import Design
from twoslice.estimate.statistics import FamilyStatistics
from twoslice.graph.pdag import Pdag


def edge_table(slices: dict[str, tuple[Pdag, FamilyStatistics]]) -> pd.DataFrame:
    """From each slice's pattern and statistics. A weight that the class changes is averaged."""
    design = slices["transition"][1].design
    shares = np.bincount(design.classes[design.rows], minlength=len(design.states)) / len(
        design.rows
    )
    tables = {}
    for name, (pattern, statistics) in slices.items():
        design, fit = statistics.design, statistics.regressions
        targets, affected = design.past + fit.targets, np.flatnonzero(fit.class_effects)
        arcs = zip(fit.sources.tolist(), targets.tolist(), strict=True)
        oriented = np.array([source in pattern.parents[target] for source, target in arcs], bool)
        among = _named(design, fit.sources, targets).assign(oriented=oriented)
        tables[name] = among.assign(weight=shares @ fit.weights, strength=fit.strengths)
        if len(affected):
            own = _named(design, design.past + affected, design.past + affected)
            own = own.assign(source=design.class_column, strength=fit.class_strengths[affected])
            tables[name] = pd.concat([tables[name], own.assign(oriented=True)])
    table = pd.concat(tables, names=["graph"]).reset_index("graph").astype({"graph": "str"})
    return table.sort_values(["graph", "source", "target", "lag"], ignore_index=True)


def candidate_table(design: Design, pairs: pd.DataFrame) -> pd.DataFrame:
    # Single precision makes ties of scores that differ only in their last bits.
    order = np.lexsort((pairs.source, pairs.target, -pairs.evidence.to_numpy(np.float32)))
    pairs = pairs.take(order).reset_index(drop=True)
    named = _named(design, pairs.source, pairs.target)
    return named.assign(score=pairs.evidence, stability=pairs.stability)


def _named(design: Design, sources: Ints, targets: Ints) -> pd.DataFrame:
    names = pd.array(design.names, dtype="str").take(design.variables)
    return pd.DataFrame(
        {"source": names.take(sources), "target": names.take(targets), "lag": design.lags[sources]}
    )
