# The checked config, the machine's limits, and the compiled kernels.

import fcntl
import os
import shlex
import sys
from importlib.metadata import version
from pathlib import Path

from snakemake.exceptions import WorkflowError

# The code that runs is this clone's, whatever an environment has installed.
ROOT = Path(workflow.basedir)
SOURCE = str((ROOT / "src").resolve())
sys.path.insert(0, SOURCE)

from twoslice import InputError
from twoslice.compute.memory import free_memory
from twoslice_experiments.config import check_config
from twoslice_experiments.plugins import load_function
from twoslice_experiments.provenance import real_cores
from twoslice_experiments.sources import (
    MODEL_FILES,
    NETWORK_FILES,
    code_hash,
    files_hash,
    function_hash,
)

real_data = config.get("benchmarks", {}).get("real_data", {})
real_data["folder"] = real_data.get("folder") or os.environ.get("TWOSLICE_DATA")

try:
    SETTINGS = check_config(config)
except InputError as error:
    raise WorkflowError(str(error)) from None

OUT = f"results/{SETTINGS.name}"
ENVIRONMENT = "../../envs/environment.yaml"

# Each rule has a digest of its code as a parameter, so that an edit reruns what it affects.
TRIAL_CODE = {
    "structure": code_hash("twoslice_experiments.structure.trials", NETWORK_FILES),
    "decoding": code_hash("twoslice_experiments.decoding.trials", MODEL_FILES),
    "beam": code_hash("twoslice_experiments.decoding.scoring", MODEL_FILES),
    "search": code_hash("twoslice_experiments.structure.learners", NETWORK_FILES),
}
REPORT_CODE = files_hash(
    "twoslice_experiments/**/*.py", "twoslice_experiments/**/*.csv", MODEL_FILES
)

# The library starts its own threads, so BLAS must start none. Left alone, Snakemake would set each
# of these variables to the job's thread count.
BLAS_THREADS = [
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "GOTO", "MKL")),
    "VECLIB_MAXIMUM_THREADS",
]
EXPORTS = dict.fromkeys(BLAS_THREADS, "1") | {
    "TWOSLICE_COMPILE": "1",  # never time a kernel that runs as plain Python
    "NUMBA_CACHE_DIR": ".cache/numba",
    "MPLBACKEND": "agg",
    "PYTHONPATH": SOURCE,
}
shell.prefix(
    f"set -euo pipefail; export {shlex.join(f'{name}={value}' for name, value in EXPORTS.items())}; "
)

# Snakemake accepts --cores 96 on any machine. Timed jobs must not share a core or run out of memory,
# so the physical cores (`real_cores`) and free memory are limits too, unless --resources sets them.
CORES = real_cores()
for resource, limit in {"real_cores": CORES, "mem_mb": free_memory() // 10**6}.items():
    if resource not in workflow.resource_settings.resources:
        workflow.register_resource(resource, limit)

# Memory is about twice a job's measured peak, which leaves room for Snakemake's own processes on
# a cluster. Run times, in minutes, are at least five times those measured at full size.
LIGHT = {"mem_mb": 800, "runtime": 5, "real_cores": 1}
LOCKS = []  # a lock lasts only while its file stays open


onstart:
    # Unlike Snakemake's lock, this one ends with the process.
    os.makedirs(OUT, exist_ok=True)
    LOCKS.append(open(f"{OUT}/.lock", "w"))
    try:
        fcntl.lockf(LOCKS[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise WorkflowError(f"another run is writing to {OUT}") from None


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
