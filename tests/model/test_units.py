"""Every function meets the table's units only through `Model.encode` and its neighbours."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from support.drawn import quietly

import twoslice

FACTOR = 4.0
SEASON = twoslice.load_model(f"{twoslice.__path__[0]}/examples/season.yaml")


class Magnified(twoslice.Model):
    """Its tables hold each continuous variable times FACTOR."""

    def factors(self, names):
        return np.where(np.isin(names, self.continuous), FACTOR, 1)

    def encode(self, readings, times):
        return readings / self.factors(self.variables)

    def restore(self, values, times, names, rounded=False):
        return values * self.factors(names)

    def restore_moments(self, means, deviations, shifts, names, mixture=None):
        return means * FACTOR, deviations * FACTOR

    def log_jacobians(self, readings):
        return -(~np.isnan(readings) @ np.log(self.factors(self.variables)))


def rescaled(model):
    """The same distribution as `Magnified`, by other numbers."""
    document = model.to_dict()
    for part in ("initial", "transition"):
        for row in (row for name in model.continuous for row in document[part][name]):
            row.update(intercept=row["intercept"] * FACTOR, variance=row["variance"] * FACTOR**2)
    return twoslice.load_model(document)


def online(follower, table):
    return pd.DataFrame(map(follower.step, table.to_dict("records")))


def fitted(model, table):
    found = twoslice.fit(model, table, fix=["*.weights", "*.variance", "*.probabilities"])
    return found.history.head(1).assign(best=round(found.log_evidence, 1))


PLAN = pd.DataFrame({"humidity_sensor": [np.nan, 250.0]})
ROUTES = {
    "simulate": lambda model, table: twoslice.simulate(model, 5, 2),
    "decode": lambda model, table: twoslice.decode(model, table).steps,
    "evidence": lambda model, table: twoslice.decode(model, table).sequences,
    "path": lambda model, table: pd.DataFrame([twoslice.score_path(model, table, table.season)]),
    "forecast": lambda model, table: twoslice.forecast(model, table, 3, plan=PLAN).steps,
    "backtest": lambda model, table: twoslice.forecast(model, table, 2, backtest=3).backtest,
    "monitor": lambda model, table: twoslice.monitor(model, table, normal=table).steps,
    "fit": fitted,
    "decoder": lambda model, table: online(twoslice.OnlineDecoder(model), table),
    "watch": lambda model, table: online(twoslice.OnlineMonitor(model, normal=table), table),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_of_units_needs_only_the_model(route):
    magnified = Magnified(*(getattr(SEASON, field.name) for field in fields(SEASON)))
    table = twoslice.simulate(plain := rescaled(SEASON), 14, seed=1).drop(index=6)
    table.loc[3, "humidity_sensor"] = np.nan
    found, expected = (quietly(ROUTES[route], model, table) for model in (magnified, plain))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6)
