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
from twoslice_experiments.sources import code_hash, file_hash, folder_hash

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
    "structure": code_hash("experiments.structure.trials", "experiments/networks"),
    "decoding": code_hash("experiments.decoding.trials", "experiments/models"),
    "beam": code_hash("experiments.decoding.scoring", "experiments/models"),
    "search": code_hash("experiments.structure.learners", "experiments/networks"),
}
REPORT_CODE = folder_hash("experiments")

# The library starts its own threads, as many as a script asks for. BLAS must start none, and
# Snakemake sets each of these to a job's threads.
BLAS_THREADS = [
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "GOTO", "MKL")),
    "VECLIB_MAXIMUM_THREADS",
]
EXPORTS = dict.fromkeys(BLAS_THREADS, "1") | {
    "TWOSLICE_COMPILE": "1",  # no timing is of interpreted kernels
    "NUMBA_CACHE_DIR": ".cache/numba",
    "MPLBACKEND": "agg",
    "PYTHONPATH": SOURCE,
}
shell.prefix(
    f"set -euo pipefail; export {shlex.join(f'{name}={value}' for name, value in EXPORTS.items())}; "
)

# Snakemake accepts --cores 96 on any machine. Timed jobs must not share a core, or run out of
# memory, so the real limits hold too, unless --resources sets others.
CORES = real_cores()
for resource, limit in {"real_cores": CORES, "mem_mb": free_memory() // 10**6}.items():
    if resource not in workflow.resource_settings.resources:
        workflow.register_resource(resource, limit)

# Memory is about twice a job's measured peak, which leaves room for Snakemake's own processes on
# a cluster. Run times, in minutes, are at least five times those measured at full size.
LIGHT = {"mem_mb": 800, "runtime": 5, "real_cores": 1}
HELD = []


onstart:
    # Unlike Snakemake's lock, this one ends with the process.
    os.makedirs(OUT, exist_ok=True)
    HELD.append(open(f"{OUT}/.lock", "w"))
    try:
        fcntl.lockf(HELD[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise WorkflowError(f"another run is writing to {OUT}") from None
    if workflow.local_exec:
        # Its limit on jobs a second adds a wake-up a second for each job that ends. Late in a run,
        # those take half a core from the jobs that are timed.
        if not hasattr(workflow.scheduler, "job_rate_limiter"):
            logger.warning("this Snakemake's scheduler may slow the timed jobs")
        workflow.scheduler.job_rate_limiter = None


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
