import warnings

import numpy as np
import pytest
from support.drawn import plant, quietly

import twoslice
from twoslice.compute import parallel_map, run_job
from twoslice.errors import warn

WITH_GAP = plant(2, 60).assign(time=[*range(40), *range(50, 70)])
# Each is one line. `learn` warns of a constant on its job's thread, and by default holds that back.
CALLS = {
    "learn": lambda _: twoslice.learn(WITH_GAP.assign(flat=1.0), class_column="state"),
    "plain": lambda _: twoslice.learn(plant(2).assign(flat=1.0), auto=False),
    "fit": lambda model: twoslice.fit(model, WITH_GAP),
    "decode": lambda model: twoslice.decode(model, WITH_GAP),
    "forecast": lambda model: twoslice.forecast(model, WITH_GAP, 2),
    "monitor": lambda model: twoslice.monitor(model, WITH_GAP, normal=WITH_GAP),
    "online": lambda model: twoslice.OnlineMonitor(model, normal=WITH_GAP),
    "plot": lambda _: quietly(twoslice.learn, plant(2, prefix="温"), auto=False).plot(),
    "threads": lambda _: run_job(lambda: parallel_map(warn, map(str, np.arange(99)), 3)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_warning_points_at_the_users_line(name):
    model = quietly(twoslice.learn, plant(2), class_column="state", auto=False).model
    with warnings.catch_warnings(record=True, action="always") as caught:
        CALLS[name](model)
    places = {(each.filename, each.lineno) for each in caught}
    assert places == {(__file__, CALLS[name].__code__.co_firstlineno)}


def test_a_filter_by_the_users_module_holds_and_a_line_warns_once():
    with warnings.catch_warnings(record=True, action="ignore") as caught:
        warnings.filterwarnings("default", module=__name__)
        for _ in range(2):
            run_job(lambda: warn("once"))
    assert [str(each.message) for each in caught] == ["once"]
