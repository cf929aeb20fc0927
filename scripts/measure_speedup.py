"""Time is, vmp, PEF, PC-Stable and search on each number of threads that this machine has.

It needs the library's dependencies, but neither Snakemake nor a network, and takes a few minutes.
The workflow's figures and verdicts take in the files in results/machines/ that have their sizes.
"""

import argparse
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "src"))  # the code that the file will name is this clone's

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path, help="a new CSV file, such as results/machines/NAME.csv")
parser.add_argument(
    "--configfile",
    type=Path,
    nargs="+",
    default=[],
    help="other sizes than those of config/paper.yaml",
)
parser.add_argument("--commit", help="of this code, if it is a copy without its history")
arguments = parser.parse_args()

from twoslice_experiments.environment import TIMED_ENVIRONMENT  # noqa: E402

os.environ.update(TIMED_ENVIRONMENT)  # before numpy is imported

from twoslice import InputError  # noqa: E402
from twoslice_experiments.speedup.machine import measure_machine  # noqa: E402

try:
    configs = [ROOT / "config/paper.yaml", *arguments.configfile]
    measure_machine(arguments.file, configs, arguments.commit)
except (InputError, OSError) as error:
    parser.error(str(error))
except KeyboardInterrupt:
    sys.exit("Stopped. The parts that had finished are saved.")
