import pickle
import warnings
from html.parser import HTMLParser
from io import BytesIO

import matplotlib.style
import numpy as np
import pytest
from matplotlib.image import imread
from support.drawn import plant, quietly, texts

import twoslice
from twoslice.report.style import labels_of

TABLE_TAGS = {"div", "p", "strong", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"}


def results(name, state="worn"):
    table = plant(3).rename(columns={"sensor_2": name}).replace({"state": {"worn": state}})
    table["sequence"] = name
    learned = quietly(twoslice.learn, table, class_column="state")
    table.loc[100, name] += 50
    return [
        learned,
        quietly(twoslice.decode, learned.model, table),
        quietly(twoslice.forecast, learned.model, table, 3, backtest=20),
        quietly(twoslice.monitor, learned.model, table, normal=table[101:]),
    ]


def test_long_names_keep_what_tells_them_apart():
    names = [f"plant_north_reactor_{each}_temperature_at_the_outlet" for each in (12, 13, 130)]
    labels = labels_of([*names, "a_long_name_that_no_other_resembles", "short"])
    assert list(labels.values()) == [
        "plant_n…tor_12_temp…",
        "plant_n…tor_13_temp…",
        "plant_n…tor_130_temp…",
        "a_long_name_th…her_resembles",
        "short",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_no_two_labels_are_alike(seed):
    rng = np.random.default_rng(seed)
    parts = ["a" * 20, "a", "b", " ", "\n", "…", "b" * 14]
    names = {"".join(rng.choice(parts, rng.integers(1, 8))) for _ in range(200)}
    labels = labels_of(names).values()
    assert (len(set(labels)), any("\n" in label for label in labels)) == (len(names), False)


def test_names_stay_text_in_pictures_and_in_html():
    class Page(HTMLParser):
        def handle_starttag(self, tag, _):
            assert tag in TABLE_TAGS

    name = r"$\bad$ <img src=x>"
    for result in results(name, state="<i>$^$"):
        assert name in dict(texts(result.plot()))
        Page().feed(html := result._repr_html_())
        assert "&lt;img src=x&gt;" in html


def test_missing_characters_give_one_warning_however_often_a_picture_is_saved():
    for result in results("温度"):
        with warnings.catch_warnings(record=True, action="always") as caught:
            figure = result.plot()
            for kind in ("png", "svg", "pdf"):
                figure.savefig(BytesIO(), format=kind, bbox_inches="tight")
        assert [str(each.message)[:34] for each in caught] == [
            "the picture's font lacks '温', '度',"
        ]


def test_a_picture_shows_itself_in_a_notebook_whatever_the_users_style():
    for result in results("x"):
        usual = result.plot()._repr_png_()
        with matplotlib.style.context("dark_background"):
            assert pickle.loads(pickle.dumps(result)).plot()._repr_png_() == usual
        assert imread(BytesIO(usual))[0, 0].tolist() == [1, 1, 1, 1]


def test_the_users_settings_of_a_file_format_hold():
    figure, file = results("x")[0].plot(), BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    assert b">sensor_1</text>" in file.getvalue()
