from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from support.drawn import faults, plant, quietly, texts

import twoslice
from twoslice.report.diagram import COLOURS, NAME_SIZE, Diagram, describe_lags
from twoslice.report.graph import described
from twoslice.report.layout import Connection, lay_out
from twoslice.report.style import Picture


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
    assert labels["lag 3: +9"] == COLOURS[1]
    assert [colour for text, colour in labels.items() if "0: −0.0" in text] == [COLOURS[-1]]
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
    assert labels["lag 1: −1 to +2"] == COLOURS[0]


def with_edges(*edges):
    """The picture of these edges, each a source, target, lag, weight, shape and `oriented`."""
    learned = quietly(twoslice.learn, np.random.default_rng(0).normal(size=(200, 2)), auto=False)
    columns = ["source", "target", "lag", "weight", "shape", "oriented"]
    edges = pd.DataFrame(edges, columns=columns).assign(graph="transition", strength=0.5)
    panel = replace(learned, edges=edges).plot().axes[0]
    return panel, {text.get_text(): to_hex(text.get_color()).upper() for text in panel.texts}


@pytest.mark.parametrize(
    ("lags", "text"),
    [
        ([0], "lag 0"),
        ([1, 2, 3, 7, 23, 24], "lags 1–3, 7, 23–24"),
        ([1, 3, 5, 7, 9, 168], "6 lags from 1 to 168"),
    ],
)
def test_runs_of_lags_are_shortened(lags, text):
    assert describe_lags(np.array(lags)) == text


def test_a_pair_has_one_arrow_whose_label_tells_each_sign_and_shape():
    weights = {0: 2, 1: 1, 2: 0.5, 3: -4, 24: 3}
    panel, labels = with_edges(
        *(("x0", "x1", lag, weight, "line", True) for lag, weight in weights.items()),
        ("x0", "x1", 7, 1, "curve", True),
        *(("x1", "x0", lag, -1, "line", True) for lag in (1, 2, 3)),
        *(("x0", "x0", lag, 0.2, "line", True) for lag in (1, 2, 12)),
    )
    assert {text: colour for text, colour in labels.items() if "lag" in text} == {
        "lags 0–2, 24: positive": COLOURS[1],
        "lag 3: −4": COLOURS[-1],
        "lag 7: curve": COLOURS[0],
        "lags 1–3: negative": COLOURS[-1],
        "own lags 1–2, 12: positive": COLOURS[1],
    }
    arrows = [(to_hex(a.get_ec()).upper(), a.get_ls() == "-") for a in panel.findobj(PathPatch)]
    assert (arrows, len(panel.findobj(Polygon))) == ([(COLOURS[0], True), (COLOURS[-1], False)], 2)


@pytest.mark.parametrize(
    ("known", "heads"),
    [([True, True], [COLOURS[1]]), ([False, True], ["#FFFFFF"]), ([False], [])],
)
def test_only_a_known_direction_has_a_full_head(known, heads):
    panel, labels = with_edges(*(("x0", "x1", lag, 2, "line", k) for lag, k in enumerate(known)))
    assert [to_hex(head.get_fc()).upper() for head in panel.findobj(Polygon)] == heads
    assert ("lag 0: +2" if known[0] else "lag 0?: +2") in labels


@pytest.mark.parametrize("shape", [0.1, 10])
@pytest.mark.parametrize("seed", range(3))
def test_in_a_dense_graph_no_arrow_meets_a_text_or_a_head_of_another(seed, shape):
    rng, names = np.random.default_rng(seed), [*"abcdefgh"]
    pairs = rng.permutation([*permutations(names, 2)])[:30]
    rows = [(a, b, lag) for a, b in pairs for lag in range(1, rng.integers(2, 5))]
    edges = pd.DataFrame(rows, columns=["source", "target", "lag"])
    edges = edges.assign(oriented=True, strength=1, sign=1, text="+1", kind="positive")
    diagram = Diagram(dict(zip(names, names, strict=True)), edges, [], shape)
    figure = Picture(diagram.size / 72)
    diagram.draw(panel := figure.add_axes((0, 0, 1, 1)))
    assert faults(figure) == []
    heads, frames = (
        [each.get_window_extent().padded(-1) for each in panel.findobj(kind)]
        for kind in (Polygon, FancyBboxPatch)
    )
    assert (len(heads), len(frames)) == (30, 38)
    assert not any(one.overlaps(other) for one, other in combinations(heads + frames, 2))
    for key, arrow in enumerate(panel.findobj(PathPatch)):
        path = arrow.get_path().transformed(panel.transData)
        met = [at for at, box in enumerate(frames + heads) if path.intersects_bbox(box, False)]
        assert met == [key]  # its own label


@pytest.mark.parametrize("seed", range(5))
def test_causes_come_first_and_arrows_join_their_own_boxes(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(15)
    pairs = [tuple(order[np.sort(rng.choice(15, 2, replace=False))]) for _ in range(18)]
    loop = pairs[0][::-1]
    layout = lay_out([(60, 20)] * 15, [Connection(*pair, (30, 10)) for pair in [*pairs, loop]], 1)
    moves = np.array([layout.boxes[b][0] - layout.boxes[a][1] for a, b in pairs])
    assert (moves > 0).all(axis=0).any()
    for key, ends in enumerate([*pairs, loop]):
        for box, point in zip(ends, layout.curves[key][[0, -1]], strict=True):
            np.testing.assert_allclose(point.clip(*layout.boxes[box]), point)


@pytest.mark.parametrize(
    ("options", "given"),
    [
        ({}, ""),
        ({"trend": True}, "trends"),
        ({"factors": 1}, "1 hidden factor"),
        ({"drift": True, "period": 12}, "hidden levels and seasons"),
    ],
)
def test_the_title_tells_what_the_weights_are_given(options, given):
    rng, steps = np.random.default_rng(0), np.arange(600)[:, None]
    values = rng.normal(size=(600, 6)) + rng.normal(size=(600, 1)) + np.sin(steps * np.pi / 6)
    values += steps / 100 + rng.normal(size=(600, 6)).cumsum(axis=0) / 5
    title = quietly(twoslice.learn, values, auto=False, **options).plot().get_suptitle()
    assert title.partition(", given ")[2] == given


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
    drawn = [text.replace("−", "-") for text in labels]
    assert list(map(float, drawn)) == pytest.approx(edges.weight.tolist(), rel=0.06)
