import sys
from pathlib import Path

from twoslice import InputError
from twoslice_experiments.reference import publish

files = [Path(file) for file in snakemake.input if not file.endswith(".html")]
try:
    publish(files, Path("results", snakemake.config["name"]), Path("results/reference"))
except InputError as error:
    sys.exit(f"Nothing was published: {error}")
