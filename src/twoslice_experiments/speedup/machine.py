"""All speed-up trials on this machine, without the workflow."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from twoslice.compute import available_cores
from twoslice.errors import InputError
from twoslice_experiments.config import Config, check_config
from twoslice_experiments.provenance import current_commit, real_cores, stamped
from twoslice_experiments.speedup.trials import time_decoding, time_structure


def thread_counts() -> list[int]:
    """Powers of two, the physical cores, and the logical processors."""
    most = available_cores()
    return sorted({*(2**power for power in range(most.bit_length())), real_cores(), most})


def measure_machine(file: Path, configs: Iterable[Path], commit: str | None = None) -> None:
    """The file is saved after each part."""
    settings = read_configs(configs)
    if file.suffix != ".csv":
        raise InputError(f"{file} must be the name of a new file, and end in .csv")
    if file.exists():
        raise InputError(f"{file} exists; choose another name, or delete it")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()  # a folder that cannot be written is refused before any trial
    file.unlink()
    decoding, structure = settings.decoding, settings.structure
    parts = {
        f"Decoding {length.steps} steps": partial(time_decoding, length, decoding.speed)
        for length in decoding.long.lengths
    } | {
        f"Learning {network}": partial(time_structure, network, structure)
        for network in structure.speed.networks
    }
    counts, commit, done = thread_counts(), commit or current_commit(), []
    for name, time_part in parts.items():
        print(f"{name}; threads: {', '.join(map(str, counts))}", file=sys.stderr)
        done.append(stamped(time_part(counts), commit))
        pd.concat(done).to_csv(file, index=False, float_format="%.6g")
    print(f"Wrote {file}", file=sys.stderr)


def read_configs(files: Iterable[Path]) -> Config:
    """Later ones override earlier ones."""
    return check_config(_merged(*map(_read_config, files)))


def _read_config(file: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{file}: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{file} must hold keys with values, as config/paper.yaml does")
    return config


def _merged(*configs: Any) -> Any:
    """As Snakemake merges them: mappings key by key, and all else by the last."""
    if not all(isinstance(config, dict) for config in configs):
        return configs[-1]
    keys = dict.fromkeys(key for config in configs for key in config)
    return {key: _merged(*(config[key] for config in configs if key in config)) for key in keys}
