"""Print the runs of some cases, without Snakemake. Public data are read from TWOSLICE_DATA."""

import os
from argparse import ArgumentParser
from pathlib import Path

from twoslice_experiments.environment import TIMED_ENVIRONMENT

parser = ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="+", help="such as networks, job.forecast or real.skab")
parser.add_argument("--configfile", type=Path, nargs="+", default=[], help="other sizes")
arguments = parser.parse_args()
os.environ.update(TIMED_ENVIRONMENT)  # before numpy is imported

from twoslice_experiments.benchmarks.speed.cases import run  # noqa: E402
from twoslice_experiments.speedup.machine import read_configs  # noqa: E402

settings = read_configs([Path("config/paper.yaml"), *arguments.configfile]).benchmarks
for case in arguments.cases:
    runs = run(case, settings, Path(os.environ.get("TWOSLICE_DATA", "data")), os.cpu_count() or 1)
    print(runs.to_string(index=False, float_format="{:.4g}".format), flush=True)
