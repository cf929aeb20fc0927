"""Write the tutorials' tables: `python scripts/simulate_examples.py src/twoslice/examples`.

It uses nothing of twoslice, so the tutorials' answers can be checked against these equations.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# Each reading's usual value, the size of its unit below, and its noise in that unit.
PUMP_SCALES = {
    "outside_temp": (18, 1.0, 0.15),
    "demand": (60, 5.0, 0.3),
    "pump_speed": (1450, 40.0, 0.2),
    "flow": (32, 1.0, 0.15),
    "motor_current": (14, 0.4, 0.3),
    "coolant_temp": (41, 1.5, 0.1),
    "oil_temp": (58, 1.5, 0.1),
    "vibration": (2.5, 0.2, 0.5),
}
# By target: (source, lag, weight).
PUMP_LINKS = {
    "outside_temp": [("outside_temp", 1, 0.97)],
    "demand": [("demand", 1, 0.9)],
    "pump_speed": [("pump_speed", 1, 0.5), ("demand", 1, 0.5)],
    "flow": [("pump_speed", 1, 0.9)],
    "motor_current": [("pump_speed", 1, 0.9)],
    "coolant_temp": [("coolant_temp", 1, 0.85), ("flow", 1, -0.35), ("demand", 1, 0.35)],
    "oil_temp": [("oil_temp", 1, 0.8), ("coolant_temp", 1, 0.25), ("outside_temp", 1, 0.1)],
    "vibration": [("vibration", 1, 0.3), ("pump_speed", 1, 0.4)],
}
CLOGGED_FROM, LOST_FLOW = 300, 0.45  # the row, and in the flow's unit

MILL_SCALES = {"feed": (120, 15), "spindle_load": (35, 6), "vibration": (3, 0.4), "noise": (74, 2)}
# In chatter the readings have the means of cutting, but vibration follows the load the other way.
MILL_MODES = {"idle": (-2.5, 0.0), "cutting": (0.0, 0.7), "chatter": (0.0, -0.7)}
MEAN_STAY, LOGGED_ROWS = 60, 20


def pump(seed: int, start: str, rows: int, clogged_from: int | None = None) -> pd.DataFrame:
    """A cooling loop, read each minute. Once its filter clogs, the same speed gives less flow."""
    rng, warm_up = np.random.default_rng(seed), 200
    values = {name: np.zeros(warm_up + rows) for name in PUMP_LINKS}
    for step in range(1, warm_up + rows):
        for name, links in PUMP_LINKS.items():
            expected = sum(weight * values[source][step - lag] for source, lag, weight in links)
            values[name][step] = rng.normal(expected, PUMP_SCALES[name][2])
        if clogged_from is not None and step - warm_up >= clogged_from:
            values["flow"][step] -= LOST_FLOW
    table = {"time": pd.date_range(start, periods=rows, freq="min").strftime("%Y-%m-%d %H:%M")}
    for name, (usual, unit, _) in PUMP_SCALES.items():
        table[name] = usual + unit * values[name][warm_up:]
    return pd.DataFrame(table).round(2)


def mill(seed: int, rows: int) -> pd.DataFrame:
    """A milling machine that switches between three modes."""
    rng, mode, steps = np.random.default_rng(seed), "cutting", []
    feed = load = vibration = 0.0
    for _ in range(rows):
        if rng.random() < 1 / MEAN_STAY:
            mode = rng.choice([other for other in MILL_MODES if other != mode])
        shift, coupling = MILL_MODES[mode]
        feed, load, vibration, noise = rng.normal(
            [0.6 * feed, 0.7 * feed + shift, coupling * load, 0.6 * vibration], 0.7
        )
        steps.append((feed, load, vibration, noise, mode))
    table = pd.DataFrame(steps, columns=[*MILL_SCALES, "mode"])
    for name, (usual, unit) in MILL_SCALES.items():
        table[name] = usual + unit * table[name]
    return table.round(2).rename_axis("time").reset_index()


def with_logbook(table: pd.DataFrame) -> pd.DataFrame:
    """Only the first few rows of each mode keep their label."""
    is_logged = table.groupby("mode").cumcount() < LOGGED_ROWS
    return table.assign(mode=table["mode"].where(is_logged))


def tables() -> dict[str, pd.DataFrame]:
    return {
        "pump_monday.csv": pump(1, "2024-03-04", 1440),
        "pump_tuesday.csv": pump(2, "2024-03-05", 1440),
        "pump_wednesday.csv": pump(3, "2024-03-06 08:00", 480, CLOGGED_FROM),
        "mill_history.csv": with_logbook(mill(1, 2000)),
        "mill_today.csv": mill(2, 400),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(sys.argv[1], name), index=False, lineterminator="\n")
