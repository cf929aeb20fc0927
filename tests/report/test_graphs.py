from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import PathPatch, Polygon
from support.drawn import faults, plant, quietly, texts

import twoslice
from twoslice.report.diagram import COLOURS, NAME_SIZE, Connection, lay_out
from twoslice.report.graph import described


def learned_plant(size, **options):
    return quietly(twoslice.learn, plant(size, **options), class_column="state")


def boxes(figure):
    return {text.get_text() for text in figure.axes[0].texts if text.get_size() == NAME_SIZE}


@pytest.mark.parametrize("prefix", ["s", "the_temperature_at_the_outlet_of_reactor_"])
@pytest.mark.parametrize("size", [1, 5, 25, 90])
def test_no_text_overlaps_or_is_cut(size, prefix):
    assert faults(learned_plant(size, prefix=prefix).plot()) == []


def test_the_check_of_overlaps_sees_them():
    figure = learned_plant(2).plot()
    for text, x in {"one": 0.1, "other": 0.1, "outside": 0.99}.items():
        figure.text(x, 0.5, text)
    assert faults(figure) == ["outside", ("one", "other")]


def test_a_link_shows_its_sign_lag_and_size():
    rain, other = np.random.default_rng(0).normal(size=(2, 5000))
    table = pd.DataFrame({"rain": rain, "river": 9 * np.roll(rain, 3) + other})
    table["salt"] = np.random.default_rng(1).normal(size=5000) - 0.05 * table.river
    panel = quietly(twoslice.learn, table, lags=3).plot().axes[0]
    labels = {text.get_text(): to_hex(text.get_color()).upper() for text in panel.texts}
    assert labels["+9, lag 3"] == COLOURS[1]
    assert [colour for text, colour in labels.items() if text.startswith("−0.0")] == [COLOURS[-1]]
    arrows = {to_hex(each.get_ec()).upper(): each for each in panel.findobj(PathPatch)}
    strong, weak = arrows[COLOURS[1]], arrows[COLOURS[-1]]
    assert (strong.get_lw() > weak.get_lw(), strong.get_ls() != weak.get_ls()) == (True, True)


def test_a_weight_that_the_class_reverses_has_no_sign():
    table = plant(2, rows=4000)
    noise = np.random.default_rng(5).normal(size=4000) / 20
    table["sensor_1"] = (
        np.where(table.state == "fine", 2, -1) * table.sensor_0.shift().bfill() + noise
    )
    panel = quietly(twoslice.learn, table, class_column="state").plot().axes[0]
    labels = {text.get_text(): to_hex(text.get_color()) for text in panel.texts}
    assert labels["−1 to +2, lag 1"] == COLOURS[0]


@pytest.mark.parametrize("oriented", [True, False])
def test_only_a_known_direction_has_a_head(oriented):
    learned = learned_plant(4)
    edges = learned.edges.assign(oriented=oriented)
    heads = replace(learned, edges=edges).plot().axes[0].findobj(Polygon)
    assert len(heads) == oriented * len(edges[edges.graph == "transition"])


@pytest.mark.parametrize("seed", range(5))
def test_causes_come_first_and_arrows_join_their_own_boxes(seed):
    rng, size = np.random.default_rng(seed), np.array([60, 20])
    order = rng.permutation(15)
    pairs = [tuple(order[np.sort(rng.choice(15, 2, replace=False))]) for _ in range(18)]
    loop = pairs[0][::-1]
    layout = lay_out([size] * 15, [Connection(*pair, (30, 10), True) for pair in [*pairs, loop]])
    moves = np.array([layout.centres[b] - layout.centres[a] for a, b in pairs])
    assert (moves[:, 0] > 0).all() or (moves[:, 1] < 0).all()
    for key, (source, target) in enumerate([*pairs, loop]):
        route = layout.routes[key]
        assert (abs(route.curve[0] - layout.centres[source]) <= size / 2 + 3).all()
        assert (abs(route.tip - layout.centres[target]) <= size / 2 + 3).all()
    centres = np.array(list(layout.centres.values()))
    assert ((abs(centres[:, None] - centres) < size).all(axis=2) == np.eye(15)).all()


def test_a_large_graph_has_a_matrix_with_names_and_a_corner_on_request():
    learned = learned_plant(90)
    matrix = learned.plot().axes[1]
    names = [label.get_text() for label in matrix.get_xticklabels()]
    cells = {
        (names[int(x)], names[int(y)]) for x, y in (each.get_position() for each in matrix.texts)
    }
    edges = learned.edges.query("graph == 'transition' and source in @names and target in @names")
    assert (len(names), cells) == (60, set(zip(edges.source, edges.target, strict=True)))
    assert boxes(learned.plot("sensor_4")) == {f"sensor_{each}" for each in (4, 1, 13, 14, 15)}
    with pytest.raises(twoslice.InputError, match="did you mean 'sensor_4'"):
        learned.plot("sensor4")


def test_a_hub_with_too_many_neighbours_keeps_its_strongest():
    values = np.random.default_rng(0).normal(size=(600, 70))
    values[1:, 1:] += values[:-1, :1] * np.linspace(0.5, 3, 69)
    figure = quietly(twoslice.learn, values).plot("x0")
    assert (len(boxes(figure)), {"x0", "x69"} <= boxes(figure), faults(figure)) == (21, True, [])


@pytest.mark.parametrize("size", [3, 70])
def test_a_graph_without_edges_is_drawn(size):
    learned = quietly(twoslice.learn, np.random.default_rng(0).normal(size=(200, size)))
    figure = replace(learned, edges=learned.edges.head(0)).plot()
    assert ("x0" in dict(texts(figure)), faults(figure)) == (True, [])


def test_weights_are_the_graphs_where_the_model_has_left_out_edges(public_data):
    table = pd.read_csv(public_data / "occupancy/datatraining.txt").drop(columns="date")
    learned = quietly(twoslice.learn, table.reset_index(drop=True), class_column="Occupancy")
    edges = learned.edges.query("target == 'Light' and weight.notna()")
    assert len(learned.model.to_dict()["transition"]["Light"][0].get("weights", {})) < len(edges)
    labels = described(learned.model, learned.edges.query("graph == 'transition'"), edges).text
    drawn = [text.partition(",")[0].replace("−", "-") for text in labels]
    assert list(map(float, drawn)) == pytest.approx(edges.weight.tolist(), rel=0.06)
