import pytest
from helpers import told

import twoslice
from twoslice_experiments.decoding.trials import paper_model


@pytest.mark.parametrize(
    ("shift", "method", "blamed"), [(0, "beam", False), (0, "grouped", False), (1e4, "beam", True)]
)
def test_only_readings_that_misfit_are_blamed(shift, method, blamed):
    model = paper_model("season")
    table = twoslice.simulate(model, length=200)
    table.loc[::2, "temperature_sensor"] += shift
    with told() as messages:
        twoslice.decode(model, table, method=method)
    assert any("check their units" in message for message in messages) == blamed
