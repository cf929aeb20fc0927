"""Other people's numba code, in a process that has run ours."""

import numba
import pytest
from numba.experimental import jitclass
from support.helpers import chain_table

import twoslice
from twoslice.compute import compiling, jobs, run_job

DOUBLE = "def double(value): return 2 * value"


@pytest.fixture(autouse=True)
def _after_learn(monkeypatch):
    twoslice.learn(chain_table())
    monkeypatch.setattr(compiling, "announce_compiling", lambda **_: pytest.fail("announced"))


def test_a_jitclass_runs():
    @jitclass
    class Tally:
        total: int

        def __init__(self, total):
            self.total = total

        def add(self, more):
            self.total += more

    tally = Tally(2)
    tally.add(3)
    assert tally.total == 5


@pytest.mark.parametrize("module", [None, "twoslice.mine", "twoslice.structure.correlations"])
@pytest.mark.parametrize("run", [lambda work: work(), run_job], ids=["outside a job", "inside"])
def test_a_generated_function_is_compiled_at_once_and_unannounced(monkeypatch, module, run):
    monkeypatch.delenv("TWOSLICE_COMPILE")
    monkeypatch.setattr(jobs, "_seconds_interpreted", 0.0)
    names = {}
    exec(DOUBLE, names)
    names["double"].__module__ = module
    double = numba.njit(names["double"], nogil=True)
    assert run(lambda: double(4)) == 8
