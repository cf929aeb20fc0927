"""From the fitted slices to a model that knows its own errors, for forecasts and for alarms."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.learning.assembly import assemble
from twoslice.learning.calibration import with_normal
from twoslice.learning.cleaning import Cleaned
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit
from twoslice.learning.held_out_errors import hold_out
from twoslice.learning.learner import Learner
from twoslice.learning.memory import with_memory
from twoslice.learning.posterior import measure_errors, posterior
from twoslice.learning.stretches import measure_moves
from twoslice.model.doubt import Doubt
from twoslice.model.model import Model

Slices = tuple[SliceFit, SliceFit]  # the initial and the transition


class Modeller(NamedTuple):
    fit: Fit
    cleaned: Cleaned
    readings: Floats  # as the table has them
    learner: Learner
    taken: set[str]

    def build(
        self, graph: Slices, decoding: Slices, doubt: Doubt, is_plain: bool, may_remember: bool
    ) -> tuple[Model, list[SliceFit], bool]:
        """As `assemble`, and whether it has a memory.

        A class decodes by slices of its own, and then those of the graph are kept for forecasts.
        """
        fit, cleaned, readings, learner, _ = self
        initial, fullest = graph
        if memory := may_remember and with_memory(fullest, fit.choices, learner):
            fullest, weights = posterior(memory, fit.choices, learner.auto)
            doubt = replace(doubt, weights=doubt.weights | weights)

        def plainly(whole: SliceFit, rows: Ints) -> SliceFit:
            return fit.refit(replace(whole.design, rows=rows), whole.dag)

        def refit(rows: Ints) -> SliceFit:
            plain = plainly(graph[1], rows)
            return (memory and with_memory(plain, fit.choices, learner)) or plain

        held_out = hold_out(fit, fullest, refit, learner.threads)
        doubt = measure_errors(
            doubt, held_out, cleaned, bool(memory) or not is_plain, learner.threads
        )
        doubt = _with_functions(doubt, fit, learner.threads) if fit.redundant else doubt
        counted = replace(fit, whole=replace(fit.whole, regimes=fit.design.regimes))
        model, unsearched = self._assemble(counted, (initial, fullest), doubt)
        if fit.whole.class_column is not None and (decoding[1] is not fullest or learner.lasting):
            lesser = Doubt(doubt.until, unsettled=doubt.unsettled)
            model = replace(self._assemble(fit, decoding, lesser)[0], forecasting=model)
            held_out = hold_out(fit, decoding[1], partial(plainly, decoding[1]), learner.threads)
        return (
            with_normal(model, fit, held_out, readings, cleaned, learner.threads),
            unsearched,
            bool(memory),
        )

    def _assemble(self, fit: Fit, slices: Slices, doubt: Doubt) -> tuple[Model, list[SliceFit]]:
        raw, scales, codes, _ = self.cleaned
        shares = {name for name, scale in scales.items() if scale.kind == "share"}
        model, unsearched = assemble(fit, raw, *slices, self.learner, self.taken, shares)
        return replace(model.with_units(scales, codes), doubt=doubt), unsearched


def _with_functions(doubt: Doubt, fit: Fit, threads: int) -> Doubt:
    """A total has no errors of its own, so it widens as the part does that it follows most."""
    whole, stretches, moves = fit.whole, {**doubt.stretches}, {**doubt.moves}
    measured, _ = measure_moves(whole, whole.values, whole.rows[:0], threads)
    for variable, sources in fit.redundant.items():
        if len(sources) and (name := whole.names[variable]) in measured:
            moves[name] = measured[name]
            cells = whole.values[whole.present[:, None], [variable, *sources]]
            main = whole.names[sources[np.abs(np.corrcoef(cells.T))[1:, 0].argmax()]]
            if main in doubt.stretches:
                stretches[name] = doubt.stretches[main]
    return replace(doubt, stretches=stretches, moves=moves)
