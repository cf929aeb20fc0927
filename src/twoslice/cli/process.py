"""Settings of the whole process, which a command may change and a library may not."""

import atexit
import gc
import io
import os
import sys

from twoslice.errors import InputError

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
LEAST_ADDRESS_SPACE = 1.5 * 2**30  # bytes, for the libraries, their threads and the compiler


def prepare_process() -> None:
    """Call this before numpy or matplotlib is imported."""
    # Pictures go to files, and a notebook's backend may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    # We start our own threads. Those of BLAS would only take memory, and busy-wait as they start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that its encoding lacks
    # Collecting garbage as the libraries load, and at exit, measures a tenth of a small command.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def check_address_space() -> None:
    """Under a low `ulimit -v`, loading a library aborts or hangs, and raises no MemoryError."""
    if sys.platform == "linux":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if 0 <= limit < LEAST_ADDRESS_SPACE:
            raise InputError(
                f"ulimit -v allows {limit // 1024} KiB of memory, and twoslice needs "
                f"{LEAST_ADDRESS_SPACE // 1024:.0f} just to start"
            )
