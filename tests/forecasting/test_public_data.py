import pytest

from twoslice_experiments.benchmarks.real import forecasts, tables


def test_corrected_intervals_hold_a_later_stretch_of_the_rivers(public_data, monkeypatch):
    pytest.importorskip("statsmodels")
    monkeypatch.setattr(forecasts, "ORIGINS", 60)
    monkeypatch.setattr(forecasts, "BACKTEST", 200)
    table = tables.forecasts(forecasts.run("rivers", public_data / "rivers").assign(data="rivers"))
    corrected = table.numbers[table.numbers.method.str.contains("backtest")]
    assert corrected.coverage.between(0.9, 0.99).tolist() == [True] * 6
