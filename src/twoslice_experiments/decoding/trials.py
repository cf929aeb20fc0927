"""Decoders on sequences drawn from the paper's two models."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from twoslice.compute import Floats, Ints
from twoslice.compute.draws import generator
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.paper.variational import UNSETTLED
from twoslice.model.file import load_model, parse_model
from twoslice.model.model import Model
from twoslice.model.network import compile_model
from twoslice.model.sampling import draw_sequences
from twoslice_experiments.timing import timed

PAPER_MODELS = ("season", "finances")
EXACT = Decoder("exact", path_only=True)
APPROXIMATE = ("is", "vmp")
ITERATIVE_SHARE = 10  # the authors gave each of the baseline's rounds a tenth of the samples


class Case(NamedTuple):
    name: str
    model: Model
    steps: int

    def sequences(self, count: int) -> list[tuple[Floats, Floats]]:
        """The evidence and the true classes. Every method sees the same."""
        network = compile_model(self.model)
        hidden = [variable not in self.model.observed for variable in self.model.variables]
        hidden[network.target] = True
        drawn = draw_sequences(network, self.steps, count, generator(self.steps, self.name))
        return [(np.where(hidden, np.nan, each.copy()), each[:, network.target]) for each in drawn]


def paper_model(name: str, file: str | None = None) -> Model:
    """One of the paper's, unless there is a file."""
    if file:
        return load_model(file)
    return parse_model((files("twoslice") / "examples" / f"{name}.yaml").read_text("utf-8"))


def paper_decoder(method: str, belief: str, group: int, samples: int) -> Decoder:
    if method == "iterative":
        samples = max(1, samples // ITERATIVE_SHARE)
    return Decoder(method, belief, group, samples if belief == "is" else 0, path_only=True)


def short_trials(case: Case, repetitions: int, groups: Sequence[int], samples: int) -> pd.DataFrame:
    """Every method, beside the exact MAP."""
    decoders = [
        EXACT,
        *(paper_decoder("iterative", belief, 1, samples) for belief in ("exact", *APPROXIMATE)),
        *(paper_decoder("grouped", belief, d, samples) for belief in APPROXIMATE for d in groups),
    ]
    return run_trials(case, repetitions, decoders)


def run_trials(case: Case, repetitions: int, decoders: Sequence[Decoder]) -> pd.DataFrame:
    """A row for each sequence and decoder, on one thread."""
    budget, rows = make_budget(compile_model(case.model)), []
    warm_up(decoders)
    for repetition, (evidence, classes) in enumerate(case.sequences(repetitions)):
        for decoder in decoders:
            rng = generator(
                repetition, f"{case.name} {case.steps} {decoder.method} {decoder.group}"
            )
            answer, seconds = timed(partial(decode_sequence, decoder, budget, evidence, rng))
            rows.append(
                {
                    "model": case.name,
                    "steps": case.steps,
                    "repetition": repetition,
                    "method": decoder.method,
                    "belief": decoder.belief,
                    "group": decoder.group_for(case.steps),
                    "samples": decoder.samples,
                    "seconds": seconds,
                    "effective_samples": answer.effective_samples,
                    "settled": UNSETTLED not in answer.warnings,
                    **describe(answer.path, classes),
                }
            )
    return pd.DataFrame(rows)


def warm_up(decoders: Sequence[Decoder]) -> None:
    """Compile or load the kernels, so that no timing includes that."""
    season = Case("season", paper_model("season"), 3)
    budget, rng = make_budget(compile_model(season.model)), generator(0, "warm-up")
    evidence = np.full((season.steps, len(season.model.variables)), np.nan)
    for decoder in decoders:
        # With no evidence every sample counts, so they are averaged in pieces: one more kernel.
        decode_sequence(decoder._replace(samples=50_000), budget, evidence, rng)


def accuracies(path: Ints, reference: Floats | Ints) -> dict[str, float]:
    """The share of the overlapping windows of 1, 2, 3 and all steps that match in full."""
    sizes = {"hamming": 1, "tuple2": 2, "tuple3": 3, "zero_one": len(path)}
    return {
        name: float(sliding_window_view(path == reference, size).all(axis=1).mean())
        for name, size in sizes.items()
    }


def describe(path: Ints, classes: Floats) -> dict[str, object]:
    """The path is kept, for a later job to score."""
    return {**accuracies(path, classes), "path": " ".join(map(str, path))}
