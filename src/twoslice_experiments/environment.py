"""The variables under which every trial runs. They must be set before numpy is imported."""

# The library starts its own threads, so BLAS must start none.
_BLAS_THREADS = [
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "GOTO", "MKL")),
    "VECLIB_MAXIMUM_THREADS",
]
TIMED_ENVIRONMENT = dict.fromkeys(_BLAS_THREADS, "1") | {
    "TWOSLICE_COMPILE": "1",  # never time a kernel that runs as plain Python
}
