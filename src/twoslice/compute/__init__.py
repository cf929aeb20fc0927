"""How the numerical work runs: kernels, the jobs that call them, and their threads."""

from twoslice.compute.jobs import run_brief_job, run_job, stop_flag
from twoslice.compute.kernels import (
    Bools,
    Floats,
    Ints,
    inner_kernel,
    kernel,
    large_inner_kernel,
    squared,
    unsigned,
)
from twoslice.compute.threads import (
    available_cores,
    by_columns,
    one_blas_thread,
    parallel_map,
    progress_bar,
    spans,
    thread_count,
)

__all__ = [
    "Bools",
    "Floats",
    "Ints",
    "available_cores",
    "by_columns",
    "inner_kernel",
    "kernel",
    "large_inner_kernel",
    "one_blas_thread",
    "parallel_map",
    "progress_bar",
    "run_brief_job",
    "run_job",
    "spans",
    "squared",
    "stop_flag",
    "thread_count",
    "unsigned",
]
