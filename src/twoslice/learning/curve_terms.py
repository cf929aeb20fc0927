"""From the fitted bends to the model's curves: their ends, and the seasons that they must know."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from twoslice.data.cells import unused_names
from twoslice.learning.dynamics import explodes
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit
from twoslice.learning.levels import Conditionals
from twoslice.model.baseline import Baseline
from twoslice.model.conditional import ZERO
from twoslice.model.curves import VAGUE_DEVIATION, Curve, Parent, Polyline

FAR = 100  # times a parent's range: how far the slope at an end is kept


def add_curves(
    initial: Conditionals, later: Conditionals, transition: SliceFit, fit: Fit, taken: set[str]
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

    for name, ended in _with_ends(later, transition, fit).items():
        curves = tuple(tuple(map(shifted, curve)) for curve in ended)
        weights = {line.less: 0.0 for curve in curves for line in curve if line.less}
        season = input_for("curves", Parent(name, 0), [*transition.design.bends[name].seasons])
        later[name] = later[name].plus(weights | ({season: 1} if season else {}), curves=curves)
    return baseline


def _with_ends(later: Conditionals, transition: SliceFit, fit: Fit) -> dict[str, list[Curve]]:
    """Beyond the training range, a link goes on with the slope at that end.

    In a loop, that could explode. There it goes on with its mean slope or, if those would explode
    too, every link into a curved variable stays flat.
    """
    design, edges, ended = transition.design, transition.edges, {}
    if not design.bends:
        return {}
    arcs = design.variables[edges.sources], edges.targets
    links = csr_array((np.ones(len(edges.targets)), arcs), (len(design.names),) * 2)
    groups = connected_components(links, connection="strong")[1]
    loops, is_unstable = dict(zip(design.names, groups, strict=True)), explodes(transition)
    for name, bent in design.bends.items():
        bends = {curve[0].parent: curve[0] for curve in bent.curves if len(curve) == 1}
        for parent, weight in later[name].mean_weights.items():
            in_loop = loops.get(parent.name) == loops[name]
            if in_loop and is_unstable and parent.name in fit.bender.readings:
                ends = np.quantile(fit.bender.readings[parent.name][design.present], [0, 1])
                bend = bends.get(parent) or Polyline.through(parent, ends, 0 * ends)
                bends[parent] = _extended(bend, -weight, -weight)
            elif parent in bends and not in_loop:
                slopes = np.diff(bends[parent].values) / np.diff(bends[parent].at)
                bends[parent] = _extended(bends[parent], slopes[0], slopes[-1])
        ended[name] = [*((bend,) for bend in bends.values()), *(c for c in bent.curves if c[1:])]
    return ended


def _extended(bend: Polyline, below: float, above: float) -> Polyline:
    parent, at, values, _ = bend
    reach = FAR * (at[-1] - at[0])
    at = np.r_[at[0] - reach, at, at[-1] + reach]
    values = np.r_[values[0] - reach * below, values, values[-1] + reach * above]
    return Polyline.through(parent, at, values)
