"""`decode` and `fit` beside hmmlearn and the paper's sampler, and on awkward shapes of input."""

from functools import partial

import numpy as np
import pandas as pd

from twoslice.api.decode import decode
from twoslice.api.fit import fit
from twoslice.api.simulate import simulate
from twoslice.compute.draws import generator
from twoslice.inference.methods import decode_sequence
from twoslice.inference.mixture.budget import make_budget
from twoslice.model.network import compile_model
from twoslice_experiments.benchmarks.hmm import as_hmmlearn
from twoslice_experiments.benchmarks.speed import inputs
from twoslice_experiments.benchmarks.speed.measuring import Rows, beside, in_turns
from twoslice_experiments.benchmarks.speed.peers import HMM_DECODING, HMM_FITTING
from twoslice_experiments.config import Benchmarks
from twoslice_experiments.decoding.trials import PAPER_MODELS, Case, paper_decoder, paper_model

HMM_SIZES = (2, 1), (4, 3), (8, 10)  # states and sensors
SAMPLED_STEPS, GROUP, SHORT, AROUND_GAP = 200, 4, 3, 100

on_one_thread = partial(decode, threads=1)


def decoding(settings: Benchmarks) -> Rows:
    sizes = settings.beam_speed
    for states, sensors in HMM_SIZES:
        given = inputs.hmm(sizes.steps, sensors, states)
        work = partial(on_one_thread, *given.arguments)
        ours, other = in_turns(sizes.repetitions, work, HMM_DECODING.prepare(given))
        (path, posteriors), steps = other.result, ours.result.steps
        yield beside(ours, other) | {
            "job": f"HMM {states} × {sensors}",
            "rows": sizes.steps,
            "beside": HMM_DECODING.name,
            "differing_steps": np.count_nonzero(steps.state.astype(int) != path),
            "largest_difference": abs(steps.filter(like="p_") - posteriors).max().max(),
        }
    for name in PAPER_MODELS:
        model, decoder = paper_model(name), paper_decoder("grouped", "is", GROUP, sizes.samples)
        ((evidence, _),) = Case(name, model, SAMPLED_STEPS).sequences(1)
        table = pd.DataFrame(evidence, columns=model.variables)[list(model.observed)]
        budget = make_budget(compile_model(model))
        sampler = partial(decode_sequence, decoder, budget, evidence, generator(0, name))
        costs = in_turns(sizes.repetitions, partial(on_one_thread, model, table), sampler)
        yield {"job": name, "rows": SAMPLED_STEPS, "beside": "IS"} | beside(*costs)


def em(settings: Benchmarks) -> Rows:
    for states, sensors in HMM_SIZES:
        given = inputs.poor_hmm(settings.unlabelled.hmm_steps, sensors, states)
        work, values = partial(fit, *given.arguments, threads=1), np.asarray(given.table)
        ours, other = in_turns(settings.speed.repetitions, work, HMM_FITTING.prepare(given))
        lead = as_hmmlearn(ours.result.model).score(values) - other.result.score(values)
        row = {"job": f"HMM {states} × {sensors}", "rows": len(values), "lead": lead}
        yield row | beside(ours, other)


def shapes(settings: Benchmarks) -> Rows:
    steps, gap = settings.shapes.steps, settings.shapes.gap
    season, whole = inputs.season(gap + 2 * AROUND_GAP, 0).arguments
    brief = whole[: min(gap, AROUND_GAP) + 2 * AROUND_GAP]
    short = simulate(season, SHORT, steps // SHORT)[["sequence", *whole]]
    wide, readings = inputs.hmm(steps, 40, states=12).arguments
    many, full = inputs.hmm(steps, 20, states=100).arguments
    cases = {
        "online": (wide, readings, readings),
        "gap": (season, whole.drop(whole.index[AROUND_GAP:-AROUND_GAP]), whole),
        "brief gap": (season, brief.drop(brief.index[AROUND_GAP:-AROUND_GAP]), brief),
        "short": (season, short, inputs.season(len(short), 0).table),
        "empty": (many, inputs.with_empty_cells(full), full),
    }
    for name, (model, awkward, plain) in cases.items():
        ours = partial(on_one_thread, model, awkward, online=name == "online")
        costs = in_turns(settings.shapes.repetitions, ours, partial(on_one_thread, model, plain))
        yield {"job": name, "rows": len(plain)} | beside(*costs)
