import numpy as np
import pytest
from naive.graphs import is_acyclic
from naive.regression import partial_correlation

from twoslice.structure.pdag import Pdag
from twoslice_experiments.structure.bases import base_network
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.metrics import compare
from twoslice_experiments.structure.summary import SIZES, published

TABLE_1 = published().loc["pef", SIZES]


@pytest.mark.parametrize("network", TABLE_1.index)
def test_sizes_are_the_papers(network):
    initial, transition, _ = generate(network, 0, variables=1000, sequences=2, steps=2)
    sizes = [initial.size, len(initial.arcs()), len(transition.arcs())]
    assert sizes == TABLE_1.loc[network].tolist()


def test_data_follow_the_graph():
    _, transition, values = generate("asia", 0, variables=24, sequences=20_000, steps=3)
    assert is_acyclic(set(transition.arcs()))
    assert not any(transition.parents[:24])
    pairs = values[:, 1:].reshape(20_000, 48)
    for node in range(24, 48):
        parents = transition.parents[node]
        for other in parents | set(range(0, 24, 5)):
            strength = abs(partial_correlation(pairs, node, other, parents - {other}))
            assert strength > 0.3 if other in parents else strength < 0.03


def test_networks_with_one_graph_get_different_instances():
    cancer, again, earthquake = (
        generate(n, 0, 20, 5, 2) for n in ("cancer", "cancer", "earthquake")
    )
    assert np.array_equal(cancer.values, again.values)
    assert cancer.transition != earthquake.transition


def test_arrowheads_count_as_in_tetrad():
    true = Pdag(5, [(0, 1), (1, 2), (2, 3), (3, 4)])
    found = Pdag(5, [(0, 1), (2, 1), (0, 4)], links=[(2, 3)])
    scores = compare(found, found, true, true)
    assert scores["f1_adjacent"] == 75
    assert scores["precision_arrowhead"] == pytest.approx(100 / 3)
    assert scores["recall_arrowhead"] == 25
    assert scores["structural_hamming_distance"] == 4


@pytest.mark.parametrize(
    "text",
    [
        "source,target\npump,flow\nvalve,flow\n",
        "My plant\n\nTarget;Source;note\nflow;pump;new\n;;\nflow;valve;old\n",
    ],
)
def test_an_edge_list_is_read_as_any_table_is(tmp_path, text):
    (file := tmp_path / "plant.csv").write_text(text)
    assert sorted(base_network("plant", str(file)).arcs()) == [(1, 0), (2, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\na,b\n", "the columns source and target"),
        ("source,target\na,b\nb,\n", "line 3: an arc needs two different names"),
        ("source,target\na,b\nb,a\n", "no cycle"),
    ],
)
def test_a_faulty_edge_list_names_the_cause(tmp_path, text, message):
    (file := tmp_path / "plant.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        base_network("plant", str(file))
