import numpy as np
import pandas as pd
import pytest
from support.helpers import told
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app
from twoslice_experiments.benchmarks.unlabelled import share_right

TRUE = np.repeat([0, 1, 2, 0, 2, 1], [230, 300, 210, 260, 340, 220])


def learn(table, **options):
    with told():
        return twoslice.learn(table, **{"regimes": 3, "lasting": 200} | options)


def regimes_of(model, table):
    with told():
        return twoslice.decode(model, table).steps[model.class_variable]


def strokes(seed=0):
    """Each regime shifts a sensor a little, and all have a stroke that shifts another a lot."""
    rng = np.random.default_rng(seed)
    stroke = np.cumsum(rng.random(len(TRUE)) < 0.06) % 2
    means = np.column_stack([6 * stroke, 1.5 * (TRUE == 1), 1.5 * (TRUE == 2)])
    return pd.DataFrame(means + rng.normal(size=means.shape), columns=[*"abc"])


def spells(path):
    return path.groupby((path != path.shift()).cumsum()).size()


@pytest.fixture(scope="module")
def learned():
    return learn(strokes())


def test_regimes_that_last_are_found_in_place_of_their_phases(learned):
    assert share_right(regimes_of(learned.model, strokes()), TRUE) > 0.98
    assert share_right(regimes_of(learn(strokes(), lasting=None).model, strokes()), TRUE) < 0.7


def test_a_saved_model_keeps_to_them_in_another_table(learned, tmp_path):
    learned.model.save(tmp_path / "model.yaml")
    table = strokes(1)
    table.loc[100:115, "b"] += 1.5  # for a moment, it looks like the next regime
    path = regimes_of(twoslice.load_model(tmp_path / "model.yaml"), table)
    assert share_right(path, TRUE) > 0.98
    assert len(spells(path)) == 6


def test_the_options_and_the_command_repeat_the_run(learned, tmp_path):
    assert learned.options["lasting"] == 200
    assert learn(strokes(), **learned.options).model == learned.model
    strokes().to_csv(file := tmp_path / "strokes.csv", index=False)
    flags = ["--regimes", "3", "--lasting", "200", "--out", str(tmp_path)]
    assert " ".join(flags[:4]) in CliRunner().invoke(app, ["learn", str(file), *flags]).output
    path = regimes_of(twoslice.load_model(tmp_path / "model.yaml"), file)
    assert path.equals(regimes_of(learned.model, file))


def test_regimes_that_differ_little_still_switch():
    true = np.arange(3000) // 500 % 2
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)) + np.outer(true, [0.5, 0]))
    assert share_right(regimes_of(learn(table, regimes=2, lasting=400).model, table), true) > 0.93


LABELS = pd.Series(np.take([*"xyz"], TRUE))[50::100]
NO_MEMORY = pd.DataFrame({"rule": ["forbid"], "source": "*", "target": "*", "lag": 1})


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (strokes().assign(time=strokes().index + strokes().index // 30), {}),
        (strokes().mask(np.random.default_rng(0).random((len(TRUE), 3)) < 0.03), {}),
        (strokes().assign(sequence=strokes().index // 520), {}),
        (strokes().assign(k=LABELS), {"class_column": "k"}),
        (strokes(), {"lags": 0}),
        (strokes(), {"knowledge": NO_MEMORY}),
        (strokes(), {"regimes": "auto"}),
    ],
    ids=["gaps", "holes", "sequences", "labels", "no lags", "knowledge", "auto"],
)
def test_it_combines_with_other_tables_and_options(table, options):
    assert share_right(regimes_of(learn(table, **options).model, table), TRUE) > 0.97


def test_one_regime_lasts_for_ever():
    assert set(regimes_of(learn(strokes(), regimes=1).model, strokes())) == {"1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"lasting": bad}, "lasting= must be a whole") for bad in (0, -3, 2.5, "long", True)),
        ({"regimes": None}, "add regimes="),
        ({"lasting": 2000}, "regimes=3 with lasting=2000 takes 3000 or more"),
        ({"regimes": "auto", "lasting": 10**30}, "and there are 1559"),
    ],
)
def test_a_bad_value_is_a_clear_error(options, message):
    with pytest.raises(twoslice.InputError, match=message):
        learn(strokes(), **options)
