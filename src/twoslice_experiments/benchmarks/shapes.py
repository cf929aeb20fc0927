"""A whole `decode` of an awkward shape of input, beside a plain one with as many steps."""

import warnings
from collections.abc import Callable
from functools import partial
from time import process_time

import pandas as pd

from twoslice.api.decode import decode
from twoslice.api.simulate import simulate
from twoslice.compute.draws import generator
from twoslice.errors import ResultWarning
from twoslice.model.model import Model
from twoslice_experiments.benchmarks.beam import gaussian_hmm
from twoslice_experiments.config import Shapes
from twoslice_experiments.decoding.trials import paper_model

SHORT, AROUND_GAP, EMPTY_SHARE = 3, 100, 0.05

Work = Callable[[], object]


def run(case: str, settings: Shapes) -> pd.DataFrame:
    """The two take turns, so that a busy machine slows both alike."""
    steps, awkward, plain = CASES[case](settings)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "time skips", ResultWarning)
        turns = [(_seconds(awkward), _seconds(plain)) for _ in range(settings.repetitions + 1)]
    runs = pd.DataFrame(turns[1:], columns=["seconds", "plain_seconds"])  # the first loads kernels
    return runs.assign(case=case, steps=steps)


def _online(settings: Shapes) -> tuple[int, Work, Work]:
    model, _ = gaussian_hmm(12, 40)
    table = _readings(model, settings.steps)
    return len(table), _decoding(model, table, online=True), _decoding(model, table)


def _gap(settings: Shapes) -> tuple[int, Work, Work]:
    model = paper_model("season")
    table = _readings(model, settings.gap + 2 * AROUND_GAP)
    ends = table.drop(table.index[AROUND_GAP:-AROUND_GAP])
    return len(table), _decoding(model, ends), _decoding(model, table)


def _short(settings: Shapes) -> tuple[int, Work, Work]:
    model = paper_model("season")
    table = _readings(model, SHORT, settings.steps // SHORT)
    return len(table), _decoding(model, table), _decoding(model, _readings(model, len(table)))


def _empty(settings: Shapes) -> tuple[int, Work, Work]:
    model, _ = gaussian_hmm(100, 20)
    table = _readings(model, settings.steps)
    cells = table[list(model.observed)]
    holes = cells.mask(generator(0, "empty cells").random(cells.shape) < EMPTY_SHARE)
    return len(table), _decoding(model, table.assign(**holes)), _decoding(model, table)


CASES = {"online": _online, "gap": _gap, "short": _short, "empty": _empty}


def _readings(model: Model, steps: int, sequences: int = 1) -> pd.DataFrame:
    return simulate(model, steps, sequences)[["sequence", "time", *model.observed]]


def _decoding(model: Model, table: pd.DataFrame, online: bool = False) -> Work:
    return partial(decode, model, table, online=online, threads=1)


def _seconds(work: Work) -> float:
    start = process_time()
    work()
    return process_time() - start
