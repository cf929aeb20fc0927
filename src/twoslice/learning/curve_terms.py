"""From the fitted bends to the model's curves: their ends, and the seasons that they must know."""

from collections.abc import Collection

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Floats
from twoslice.data.cells import unused_names
from twoslice.learning.dynamics import explodes
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit
from twoslice.learning.levels import Conditionals
from twoslice.model.baseline import Baseline
from twoslice.model.conditional import ZERO
from twoslice.model.curves import VAGUE_DEVIATION, Curve, Parent, Polyline

NEAR = 3  # segments, which give the slope at an end
FAR = 1e6  # times a parent's range: how far the slope at an end is kept


def add_curves(
    initial: Conditionals,
    later: Conditionals,
    transition: SliceFit,
    fit: Fit,
    taken: set[str],
    shares: Collection[str],
) -> Baseline | None:
    """In place. Returns the baseline, with the inputs that are new variables.

    A curve is of the reading, but the network has that less its baseline. So an input gives the
    curve its parent's baseline, and another takes the curves' own season out of the mean.
    """
    baseline, inputs = fit.baseline, dict[tuple[str, str], str]()

    def input_for(prefix: str, parent: Parent, sizes: list[float]) -> Parent | None:
        nonlocal baseline
        if not (baseline and any(sizes)):
            return None
        if (key := (prefix, parent.name)) not in inputs:
            (inputs[key],) = unused_names(["_".join(key)], {*taken, *later})
            initial[inputs[key]] = later[inputs[key]] = ZERO.plus({}, variance=VAGUE_DEVIATION**2)
            baseline = baseline.with_input(inputs[key], sizes)
        return Parent(inputs[key], parent.lag)

    def shifted(line: Polyline) -> Polyline:
        sizes = baseline.sizes_of(line.parent.name) if baseline else []
        return line._replace(less=input_for("baseline", line.parent, sizes))

    for name, ended in _with_ends(later, transition, fit, shares).items():
        curves = tuple(tuple(map(shifted, curve)) for curve in ended)
        weights = {line.less: 0.0 for curve in curves for line in curve if line.less}
        season = input_for("curves", Parent(name, 0), [*transition.design.bends[name].seasons])
        later[name] = later[name].plus(weights | ({season: 1} if season else {}), curves=curves)
    return baseline


def _with_ends(
    later: Conditionals, transition: SliceFit, fit: Fit, shares: Collection[str]
) -> dict[str, list[Curve]]:
    """Beyond the training range, a link goes on with the slope near that end.

    In a loop, that could explode. There it goes on as its line or, if the lines would explode too,
    stays flat. So does one from a share, whose scale soars past its bounds.
    """
    design, edges, ended = transition.design, transition.edges, dict[str, list[Curve]]()
    if not design.bends:
        return {}
    arcs = design.variables[edges.sources], edges.targets
    links = csr_array((np.ones(len(edges.targets)), arcs), (len(design.names),) * 2)
    groups = connected_components(links, connection="strong")[1]
    loops, is_unstable = dict(zip(design.names, groups, strict=True)), explodes(transition)
    for name, bent in design.bends.items():
        bends = {curve[0].parent: curve[0] for curve in bent.curves if len(curve) == 1}
        looped = {parent for parent in bent.links if loops[parent.name] == loops[name]}
        for parent, weight in later[name].mean_weights.items():
            is_flat = (parent in looped and is_unstable) or parent.name in shares
            if is_flat and parent.name in fit.bender.readings:
                ends = np.quantile(fit.bender.readings[parent.name][design.present], [0, 1])
                bend = bends.get(parent) or Polyline.through(parent, ends, 0 * ends)
                bends[parent] = _extended(bend, np.full(2, -weight))
            elif parent in bends.keys() - looped:
                bends[parent] = _extended(bends[parent])
        ended[name] = [(bend,) for bend in bends.values()]
        for product in (curve for curve in bent.curves if curve[1:]):
            is_flat = any(line.parent in looped or line.parent.name in shares for line in product)
            ended[name].append(product if is_flat else tuple(map(_extended, product)))
    return ended


def _extended(line: Polyline, slopes: Floats | None = None) -> Polyline:
    """With a far point at each end. A single segment's slope would be too noisy to go on with."""
    at, values, inner = np.array(line.at), np.array(line.values), min(NEAR, len(line.at) - 1)
    if slopes is None:
        ends = slice(inner + 1), slice(-inner - 1, None)
        slopes = np.array([np.polyfit(at[end] - at[end][0], values[end], 1)[0] for end in ends])
    reach = FAR * np.ptp(at) * np.array([-1, 1])
    (first, last), (low, high) = at[[0, -1]] + reach, values[[0, -1]] + reach * slopes
    return Polyline.through(line.parent, np.r_[first, at, last], np.r_[low, values, high])
