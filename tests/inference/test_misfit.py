import pytest
from naive.outliers import outliers
from support.helpers import told

import twoslice
from twoslice.inference.outliers import FAR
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


@pytest.mark.parametrize("name", ["season", "finances"])
@pytest.mark.parametrize("options", [{}, {"online": True}, {"method": "grouped", "belief": "vmp"}])
def test_the_models_own_data_have_no_outlier(name, options):
    model = paper_model(name)
    table = twoslice.simulate(model, length=300)
    with told() as messages:
        twoslice.decode(model, table.drop(index=[100, 101]), **options)
    assert not any("standard deviations" in message for message in messages)


def test_outliers_are_those_of_the_plain_twin():
    model = paper_model("season")
    table = twoslice.simulate(model, length=120)
    table.loc[[0, 40, 90], "temperature_sensor"] += [60, -300, 100]
    table.loc[[39, 70], "temperature_sensor"] = None
    with told() as messages:
        steps = twoslice.decode(model, table).steps
    expected = outliers(model, table, steps, FAR)
    assert max(expected, key=expected.get) == (40, "temperature_sensor")
    assert (
        f"at step 40 of sequence 0, 'temperature_sensor' is {max(expected.values()):.3g} standard "
        f"deviations from anything that the model expects, the furthest of {len(expected)} "
    ) in "".join(messages)


def test_an_outlier_after_a_gap_is_named_by_its_time():
    model = paper_model("season")
    table = twoslice.simulate(model, length=60, sequences=2)
    table.loc[100, "temperature_sensor"] += 300
    with told() as messages:
        twoslice.decode(model, table.drop(index=range(70, 80)))
    assert "at step 40 of sequence 1, 'temperature_sensor'" in "".join(messages)
