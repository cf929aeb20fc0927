from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from support.drawn import faults, plant, quietly, texts, titles

import twoslice
from twoslice.report.style import INK, SKY, distinct_colours


def results(size, prefix="sensor_"):
    model = quietly(twoslice.learn, plant(size, prefix=prefix), class_column="state").model
    times = pd.date_range("2024-01-01", periods=120, freq="h", tz="UTC")
    runs = [plant(size, 120, seed, prefix).assign(time=times) for seed in (1, 2)]
    table = pd.concat(dict(zip(["north", "south"], runs, strict=True)), names=["sequence", None])
    table = table.reset_index("sequence").reset_index(drop=True)
    return table, {
        "decode": quietly(twoslice.decode, model, table),
        "forecast": quietly(twoslice.forecast, model, table, 5),
        "monitor": quietly(twoslice.monitor, model, table, normal=plant(size, 400, 3, prefix)),
    }


def bars(panel):
    """The lane, first step and last step of each bar, by colour. The probabilities are grey."""
    found = {}
    for group in panel.findobj(PolyCollection):
        for path in group.get_paths():
            (left, top), (right, bottom) = path.get_extents().get_points()
            bar = round((top + bottom) / 2), left + 0.5, right - 0.5
            found.setdefault(to_hex(group.get_facecolor()[0]), set()).add(bar)
    found.pop(to_hex("0.7"), None)
    return found


@pytest.mark.parametrize("prefix", ["s", "the_temperature_at_the_outlet_of_reactor_"])
@pytest.mark.parametrize("size", [1, 25])
def test_no_text_overlaps_or_is_cut(size, prefix):
    assert [faults(result.plot()) for result in results(size, prefix)[1].values()] == [[]] * 3


def test_the_user_chooses_the_sequence_and_the_variables():
    table, found = results(5)
    south = table.sensor_2[table.sequence == "south"].to_numpy()
    for result in found.values():
        assert "Sequence south (2 of 2)" in result.plot(sequence="south").get_suptitle()
        with pytest.raises(twoslice.InputError, match="did you mean 'south'"):
            result.plot(sequence="suoth")
        with pytest.raises(twoslice.InputError, match=r"1 to \d+ variables, not 0"):
            result.plot([])
    decoded, ahead = (found[n].plot("sensor_2", sequence="south") for n in ("decode", "forecast"))
    assert (titles(decoded), titles(ahead)) == (["state", "sensor_2"], ["sensor_2"])
    np.testing.assert_array_equal(decoded.axes[1].lines[0].get_ydata(), south)
    lines = [list(line.get_ydata()) for line in ahead.axes[0].lines]
    assert list(south[-30:]) in lines
    assert [south[-1], *found["forecast"].steps.mean_sensor_2.tail(5)] in lines


def test_the_readings_that_matter_come_first():
    _, found = results(25)
    assert titles(found["decode"].plot())[:2] == ["state", "sensor_24"]
    assert titles(found["forecast"].plot())[1] in {f"sensor_{each}" for each in range(1, 8)}


def test_labels_lie_beside_the_decoded_classes():
    model = quietly(twoslice.learn, plant(2), class_column="state").model
    table = plant(2, 100, 1).assign(sensor_0=0, sensor_1=[0] * 50 + [4] * 50)
    table["state"] = ["fine"] * 30 + [None] * 10 + ["worn"] * 60
    figure = quietly(twoslice.decode, model, table).plot()
    fine, worn = map(to_hex, distinct_colours(2))
    assert bars(figure.axes[0]) == {
        INK: {(0, 0, 29), (1, 40, 99)},
        fine: {(0, 0, 49)},
        worn: {(1, 50, 99)},
    }
    assert "state: decoded as labelled in 88.9% of 90 steps" in dict(texts(figure))


def test_22_classes_have_their_own_lanes_and_colours():
    states = np.repeat(np.arange(22), 30)
    noise = np.random.default_rng(0).normal(size=len(states))
    table = pd.DataFrame({"x": 20 * states + noise, "fault": states})
    model = quietly(twoslice.learn, table, class_column="fault").model
    figure = quietly(twoslice.decode, model, table).plot()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [
        *map(str, range(22))
    ]
    assert (len(bars(figure.axes[0])), faults(figure)) == (23, [])
    colours = distinct_colours(22)
    assert np.sort(np.linalg.norm(colours[:, None] - colours, axis=2))[:, 1].min() > 0.2


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_hidden_variables_and_tiny_sequences_are_drawn(rows):
    model = twoslice.load_model(Path(twoslice.__file__).parent / "examples/season.yaml")
    table = twoslice.simulate(model, rows).drop(columns="season")
    figure = twoslice.decode(model, table).plot()
    assert ("phenomenon (hidden)" in titles(figure), faults(figure)) == (True, [])
    assert faults(twoslice.forecast(model, table, 1).plot()) == []


def test_gaps_are_marked_and_known_labels_are_not_scored():
    model = quietly(twoslice.learn, plant(2), class_column="state").model
    table = plant(2, 60, 1).assign(time=[*range(40), *range(400, 420)])
    decoded = quietly(twoslice.decode, model, table, known_labels=True).plot()
    monitored = quietly(twoslice.monitor, model, table, normal=plant(2, 400, 3)).plot()
    for figure in (decoded, monitored):
        (lines,) = figure.axes[0].findobj(LineCollection)
        assert [line[0, 0] for line in lines.get_segments()] == [39.5]
        assert ("A gap in time" in dict(texts(figure)), faults(figure)) == (True, [])
    assert decoded.axes[0].get_title("left") == "state"


def test_a_sensor_that_stops_does_not_look_healthy():
    model = quietly(twoslice.learn, plant(2), class_column="state").model
    table = plant(2, 60, 1)
    table.loc[20:29, "sensor_0"] = np.nan
    figure = quietly(twoslice.monitor, model, table, normal=plant(2, 400, 3)).plot("sensor_0")
    assert (bars(figure.axes[1]), "No reading" in dict(texts(figure))) == (
        {SKY.lower(): {(0, 20, 29)}},
        True,
    )
