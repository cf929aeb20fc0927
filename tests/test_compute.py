import gc
from contextlib import suppress

import pytest

from twoslice.compute import rare_collections


def collections():
    return sum(generation["collections"] for generation in gc.get_stats())


def test_short_lived_sets_set_off_no_collection():
    gc.collect()
    with rare_collections():
        before = collections()
        sets = [set() for _ in range(30_000)]
        assert collections() == before
        del sets


@pytest.mark.parametrize("chosen", [(700, 10, 10), (0, 5, 5), (10**6, 1, 1)])
def test_a_programs_own_thresholds_come_back_after_an_error(chosen):
    usual = gc.get_threshold()
    gc.set_threshold(*chosen)
    with suppress(KeyError), rare_collections():
        raise KeyError
    left = gc.get_threshold()
    gc.set_threshold(*usual)
    assert left == chosen
