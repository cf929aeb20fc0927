"""Beam beside the paper's methods, and the probability of every method's path."""

from functools import partial

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.compute.draws import generator
from twoslice.inference.exact import log_joint
from twoslice.inference.methods import Decoder, decode_sequence, path_log_joint
from twoslice.inference.mixture.budget import make_budget
from twoslice.model.network import compile_model
from twoslice_experiments.decoding.trials import Case, accuracies, describe
from twoslice_experiments.timing import timed

THOROUGH = 10  # the effort that scores long paths, and that the default is compared with


def add_beam_and_score(case: Case, runs: pd.DataFrame) -> pd.DataFrame:
    """`gap` is how far a path's log-probability is behind the best that any method found."""
    network, short = compile_model(case.model), (runs.method == "exact").any()
    sequences = case.sequences(runs.repetition.nunique())
    beams = [run_beam(case, len(sequences), effort) for effort in ([1] if short else [1, THOROUGH])]
    runs = pd.concat([runs, *beams], ignore_index=True).assign(experiment=runs.experiment.iloc[0])
    paths: list[Ints] = [np.array(path.split(), np.int64) for path in runs.pop("path")]
    budget = make_budget(network, THOROUGH)
    runs["log_joint"] = [
        log_joint(network, sequences[index][0], path)
        if short
        else path_log_joint(budget, sequences[index][0], path)
        for index, path in zip(runs.repetition, paths, strict=True)
    ]
    runs["gap"] = runs.groupby("repetition").log_joint.transform("max") - runs.log_joint
    if not short:
        return runs
    best = {runs.repetition[row]: paths[row] for row in runs.index[runs.method == "exact"]}
    against = pd.DataFrame(map(accuracies, paths, map(best.__getitem__, runs.repetition)))
    return runs.join(against.add_suffix("_map")).assign(likelihood_ratio=np.exp(-runs.gap))


def run_beam(case: Case, repetitions: int, effort: float) -> pd.DataFrame:
    """Its time includes the posteriors and the path's probability, which the others' does not."""
    budget, sequences = make_budget(compile_model(case.model), effort), case.sequences(repetitions)
    beam = partial(decode_sequence, Decoder("beam"), budget, rng=generator(0, "beam draws nothing"))
    beam(sequences[0][0])  # loads the kernels
    rows = []
    for repetition, (evidence, classes) in enumerate(sequences):
        found, seconds = timed(partial(beam, evidence))
        rows.append({"repetition": repetition, "seconds": seconds, **describe(found.path, classes)})
    method = "beam" if effort == 1 else f"beam{effort:g}"
    constant = {"belief": "mixture", "group": 1, "samples": 0, "settled": True}
    return pd.DataFrame(rows).assign(model=case.name, steps=case.steps, method=method, **constant)
