"""Whether two runs of the workflow agree in all but their timings. Usage: sameness.py DIR DIR"""

import sys
from pathlib import Path

import pandas as pd

# Which thread counts are timed depends on the machine.
TIMINGS = {
    "decoding_speed.csv",
    "decoding_speed_finances.csv",
    "parallelism_runs.csv",
    "parallelism_table.csv",
    "speed_real.csv",  # its files are chosen by their times
    "speed_runs.csv",
    "speedup_runs.csv",
    "structure_threads.csv",
}
MEASURED = r"seconds|^ratio|^share$|peak_gib|^mib$|^threads$"


def untimed(file):
    table = pd.read_csv(file)
    if "measure" in table:
        table = table[~table.measure.str.startswith("Run time")]
    if "method" in table:
        # Its ICA does not converge on DREAM4, so another BLAS gives another graph.
        table = table[table.method != "VARLiNGAM"]
    return table.drop(columns=table.filter(regex=MEASURED).columns).reset_index(drop=True)


def assert_same(first, second):
    """Every table and CSV of runs in `second` against its twin. Returns how many there are."""
    files = [*second.glob("*.csv"), *second.glob("tables/*.csv")]
    files = [file.relative_to(second) for file in files if file.name not in TIMINGS]
    assert Path("tables/structure_table2.csv") in files
    for file in files:
        # Another BLAS can change the last of the six digits.
        pd.testing.assert_frame_equal(
            untimed(first / file), untimed(second / file), rtol=2e-5, obj=str(file)
        )
    return len(files)


if __name__ == "__main__":
    print(f"{assert_same(*map(Path, sys.argv[1:]))} tables agree in all but their timings.")
