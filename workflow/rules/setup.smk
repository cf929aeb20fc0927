# The checked config, the machine's limits, and the compiled kernels.

import os
import shlex
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

# The code that runs is this clone's, whatever an environment has installed.
ROOT = Path(workflow.basedir)
SOURCE = str((ROOT / "src").resolve())
sys.path.insert(0, SOURCE)

from twoslice import InputError
from twoslice.compute import available_cores
from twoslice.compute.memory import free_memory
from twoslice_experiments.config import check_config
from twoslice_experiments.environment import TIMED_ENVIRONMENT
from twoslice_experiments.locking import lock
from twoslice_experiments.plugins import load_function
from twoslice_experiments.provenance import real_cores
from twoslice_experiments.reference import check_publishable
from twoslice_experiments.sources import (
    MODEL_FILES,
    NETWORK_FILES,
    code_hash,
    files_hash,
    function_hash,
    settings_hash,
)
from twoslice_experiments.speedup.summary import find_machines
from twoslice_experiments.structure.budgets import Budgets, budgets_for, trial_file

real_data = config.get("benchmarks", {}).get("real_data", {})
real_data["folder"] = real_data.get("folder") or os.environ.get("TWOSLICE_DATA")

with plain_errors():
    SETTINGS = check_config(config)
    MACHINE_FILES = find_machines(SETTINGS.speedup_files)

OUT = f"results/{SETTINGS.name}"
ENVIRONMENT = str(ROOT / "envs/environment.yaml")

# Each rule has a digest of its code as a parameter, so that an edit reruns what it affects.
TRIAL_CODE = {
    "structure": code_hash("twoslice_experiments.structure.trials", NETWORK_FILES),
    "decoding": code_hash("twoslice_experiments.decoding.trials", MODEL_FILES),
    "beam": code_hash("twoslice_experiments.decoding.scoring", MODEL_FILES),
    "search": code_hash("twoslice_experiments.structure.learners", NETWORK_FILES),
    "speedup": code_hash("twoslice_experiments.speedup.trials", NETWORK_FILES, MODEL_FILES),
}
REPORT_CODE = files_hash(
    "twoslice_experiments/**/*.py", "twoslice_experiments/**/*.csv", MODEL_FILES
)

# Left alone, Snakemake would give BLAS the job's thread count.
EXPORTS = TIMED_ENVIRONMENT | {
    "NUMBA_CACHE_DIR": ".cache/numba",
    "MPLBACKEND": "agg",
    "PYTHONPATH": SOURCE,
}
shell.prefix(
    f"set -euo pipefail; export {shlex.join(f'{name}={value}' for name, value in EXPORTS.items())}; "
)

# Snakemake accepts --cores 96 on any machine. Timed jobs must not share a core or run out of memory,
# so the physical cores (`real_cores`) and free memory are limits too, unless --resources sets them.
GIVEN = set(workflow.resource_settings.resources)
for resource, limit in {"real_cores": real_cores(), "mem_mb": free_memory() // 10**6}.items():
    if resource not in GIVEN:
        workflow.register_resource(resource, limit)
CORES = workflow.global_resources["real_cores"].value
if CORES < 1:
    raise WorkflowError("real_cores must be at least 1")
# A job of several threads claims all CORES, so that it runs alone. Unless the user limits it, it
# may then use every logical processor, as the first paper did.
ASKED = workflow.resource_settings.cores or 1
MOST_THREADS = min(ASKED, CORES) if "real_cores" in GIVEN else ASKED
if "real_cores" not in GIVEN and ASKED > CORES:
    logger.warning(
        f"At most {CORES} jobs will run at once, one for each physical core, since every trial is "
        f"timed. Jobs of several threads run alone, on up to all {available_cores()} logical "
        "processors. --resources real_cores=N sets another limit."
    )

# Memory is about twice a job's measured peak, which leaves room for Snakemake's own processes on
# a cluster. Run times, in minutes, are at least five times those measured at full size.
LIGHT = {"mem_mb": 800, "runtime": 5, "real_cores": 1}


onstart:
    with plain_errors():
        if not lock(Path(OUT)):
            logger.warning(f"This file system has no locks. Start no second run in {OUT}.")


rule compile_kernels:
    output:
        touch(f"{OUT}/trials/{{topic}}.compiled"),
    log:
        f"{OUT}/logs/compile_kernels/{{topic}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
        real_cores=1,
    params:
        code=lambda wildcards: TRIAL_CODE[wildcards.topic],
    script:
        "../../scripts/compile_kernels.py"
