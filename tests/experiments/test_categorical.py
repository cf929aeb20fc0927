"""The benchmark of categorical and mixed tables."""

import numpy as np
import pandas as pd
import pytest

from twoslice.structure.pdag import Pdag
from twoslice_experiments.benchmarks.categorical import LEARNERS, run
from twoslice_experiments.benchmarks.categorical_tables import summary
from twoslice_experiments.config import CategoricalTables
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.metrics import compare
from twoslice_experiments.structure.mixed import generate_mixed


def test_a_categorical_instance_has_the_papers_graphs_and_words_for_states():
    instance = generate_mixed("alarm", "categorical", 0, 100, 200, 3)
    assert instance.coded[:2] == generate("alarm", 0, 100, 200, 3)[:2]
    assert set(instance.states) == {2, 3, 4}
    assert np.all(instance.coded.values < instance.states)
    assert set(instance.table().drop(columns="sequence").stack()) == set("abcd")


def test_a_mixed_instance_loses_only_lagged_arcs_from_numbers_to_labels():
    instance = generate_mixed("child", "mixed", 0, 100, 10, 2)
    numeric, true = np.tile(instance.states == 0, 2), instance.coded.transition
    assert numeric.mean() == 0.5
    whole = generate("child", 0, 100, 10, 2).transition.arcs()
    lost = {(a, b) for a, b in whole if numeric[a] and not numeric[b]}
    assert set(true.arcs()) == set(whole) - lost
    assert max(source for source, _ in lost) < 100
    places = np.argsort(instance.order)
    assert all(places[a - 100] < places[b - 100] for a, b in true.arcs() if a >= 100)


def test_the_numbers_stay_bounded_in_a_long_sequence():
    assert np.abs(generate_mixed("mildew", "mixed", 0, 35, 2, 300).coded.values).max() < 30


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["categorical", "mixed"])
@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_finds_most_edges_and_obeys_time_and_kinds(name, kind):
    # Ours sort the names, which changes their order from x10 on. pgmpy is slow at that size.
    instance = generate_mixed("cancer", kind, 0, 5 if "pgmpy" in name else 15, 400, 6)
    true, numeric = instance.coded.transition, np.tile(instance.states == 0, 2)
    arcs = LEARNERS[name](instance)()
    assert all(b >= len(instance.states) and numeric[a] <= numeric[b] for a, b in arcs)
    found = Pdag(true.size, arcs)
    assert compare(found, found, true, true)["f1_adjacent"] > 70


def test_a_peer_is_stopped_within_compiled_code():
    trial = {"variables": 200, "networks": ["asia"], "kinds": ["mixed"], "seconds": 1}
    settings = CategoricalTables(seeds=1, trials=[trial | {"learners": ["pyagrum-miic"]}])
    (row,) = run("pyagrum-miic", settings).itertuples()
    assert (row.status, row.seconds, row.f1_adjacent) == ("time-out", 1, None)


def test_a_peer_is_compared_with_search_on_its_own_instances():
    runs = pd.DataFrame(
        [
            ("asia", "search", "ok", 1, 90),
            ("pigs", "search", "ok", 5, 70),
            ("asia", "peer", "ok", 20, 88),
            ("pigs", "peer", "time-out", 60, None),
        ],
        columns=["network", "method", "status", "seconds", "f1_adjacent"],
    ).assign(kind="mixed", size=100, seed=0)
    _, finished, stopped = summary(runs).numbers.itertuples()
    assert (finished.networks, finished.lead, finished.ratio) == ("asia", -2, 20)
    assert (stopped.networks, np.isnan(stopped.lead), stopped.ratio) == ("pigs", True, 12)


def test_a_run_in_two_trials_is_refused():
    trial = {"variables": 20, "learners": ["search"], "networks": ["asia"]}
    with pytest.raises(ValueError, match="search on mixed asia at 20"):
        CategoricalTables(seeds=1, trials=[trial, trial | {"kinds": ["mixed"]}])
