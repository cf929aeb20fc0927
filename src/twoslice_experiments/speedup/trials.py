"""Timing a method on each number of threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import BeamBudget, make_budget
from twoslice.learning.learner import DEFAULT_MAX_TESTS
from twoslice.model.network import compile_model
from twoslice.structure.correlations import correlate
from twoslice.structure.pef import estimate_subgraphs, pef
from twoslice.structure.pef.partition import partition
from twoslice_experiments.config import Length, Speed, Structure
from twoslice_experiments.decoding.trials import (
    APPROXIMATE,
    PAPER_MODELS,
    Case,
    paper_decoder,
    paper_model,
    warm_up,
)
from twoslice_experiments.speedup.schedule import ideal_seconds
from twoslice_experiments.structure.instances import transitions
from twoslice_experiments.structure.learners import plain
from twoslice_experiments.structure.trials import PlainPc, instance_for
from twoslice_experiments.timing import timed

MEASURED, BOUND = "measured", "bound"
TURNS_FOR_A_BOUND = 17  # a bound costs several runs on one thread for each count, so it gets fewer
DECODING_REPLAYS, STRUCTURE_REPLAYS = 5, 3  # the shorter the pieces, the more one delay matters


class Entry(NamedTuple):
    case: str  # a model or a network
    size: int  # steps or variables
    method: str
    group: int
    samples: int
    work: Callable[[int], object]  # given the threads


def time_decoding(
    length: Length, settings: Speed, threads: Sequence[int], bounds: Sequence[int] = ()
) -> pd.DataFrame:
    """The paper's Fig. 6 at one length. Each repetition has a sequence of its own."""

    def turns(name: str) -> Iterator[list[Entry]]:
        case = Case(name, paper_model(name), length.steps)
        budget = make_budget(compile_model(case.model))
        for seed, (evidence, _) in enumerate(case.sequences(settings.repetitions)):
            yield [
                Entry(
                    name,
                    length.steps,
                    belief,
                    decoder.group_for(length.steps),
                    decoder.samples,
                    partial(_decode, decoder, budget, evidence, seed),
                )
                for group in settings.groups
                for belief in APPROXIMATE
                for decoder in [paper_decoder("grouped", belief, group, length.samples)]
            ]

    warm_up([paper_decoder("grouped", belief, 2, 1) for belief in APPROXIMATE])
    both = zip(*map(turns, PAPER_MODELS), strict=True)
    return _in_turns(
        ([*season, *finances] for season, finances in both), threads, bounds, DECODING_REPLAYS
    )


def _decode(
    decoder: Decoder, budget: BeamBudget, evidence: Floats, seed: int, threads: int
) -> object:
    return decode_sequence(decoder, budget, evidence, generator(seed, "speed"), threads)


def time_structure(
    network: str, settings: Structure, threads: Sequence[int], bounds: Sequence[int] = ()
) -> pd.DataFrame:
    """From the data to the graph, as in Table 2; and PEF's estimation step alone."""
    values = instance_for(network, 0, settings).values
    pairs, past = transitions(values), values.shape[2]
    correlations = correlate(pairs)
    clusters = partition(correlations.matrix)
    base = partial(PlainPc, settings.alpha, DEFAULT_MAX_TESTS)
    methods: dict[str, Callable[[int], object]] = {
        "pc-plain": lambda count: base()(correlate(pairs, count), count),
        "pef": lambda count: pef(
            correlate(pairs, count), base(), settings.fusion_alpha, past, count
        ),
        "estimation": lambda count: estimate_subgraphs(correlations, clusters, base(), count),
        "search": partial(plain, values),
    }
    entries = [Entry(network, past, name, 1, len(pairs), work) for name, work in methods.items()]
    runs = _in_turns([entries] * settings.speed.repetitions, threads, bounds, STRUCTURE_REPLAYS)
    return runs.assign(clusters=len(clusters), largest_cluster=max(map(len, clusters)))


def _in_turns(
    turns: Iterable[list[Entry]], threads: Sequence[int], bounds: Sequence[int], replays: int
) -> pd.DataFrame:
    """Each turn times every entry on every count, so that a slow spell falls on all of them."""
    rows: list[dict[str, Any]] = []
    for repetition, entries in enumerate(turns):
        for entry in entries:
            if not repetition:
                entry.work(max(threads))  # loads the kernels, and starts the threads
            parallel = entry.method != "vmp"
            seconds = {
                (MEASURED, count): timed(partial(entry.work, count))[1]
                for count in (threads if parallel else [1])
            }
            if parallel and repetition % TURNS_FOR_A_BOUND == 0:
                ideals = ideal_seconds(entry.work, bounds, replays)
                for count, ideal in zip(bounds, ideals, strict=True):
                    seconds[BOUND, count] = ideal
            rows += (
                entry._asdict()
                | {"kind": kind, "threads": count, "repetition": repetition, "seconds": value}
                for (kind, count), value in seconds.items()
            )
    return pd.DataFrame(rows).drop(columns="work")
