"""The one module that uses numba. Importing that is a tenth of a small run, so this loads late."""

import sys
from functools import cache
from types import FunctionType
from typing import Any
from weakref import WeakSet

import numba
from numba.core import event

from twoslice.compute.jobs import ATTEMPT, NotCompiled, check_stop

_OUR_DISPATCHERS: WeakSet[Any] = WeakSet()


def compile_on_call(function: FunctionType, options: dict[str, object]) -> Any:
    try:
        dispatcher = numba.njit(function, **options)
    except RuntimeError:  # no folder can hold the cache
        dispatcher = numba.njit(function, **options | {"cache": False})
    _OUR_DISPATCHERS.add(dispatcher)
    return dispatcher


class _BeforeCompiling(event.Listener):  # type: ignore[misc]
    """numba calls this once it has found nothing in the cache, for anyone's code in the process."""

    def on_start(self, compiling: event.Event) -> None:
        dispatcher = compiling.data["dispatcher"]
        if dispatcher in _OUR_DISPATCHERS:
            check_stop()
            if ATTEMPT.get().may_interpret:
                raise NotCompiled
            if dispatcher.targetoptions.get("nogil"):  # inner kernels have no cache of their own
                announce_compiling(cached=dispatcher.stats.cache_path is not None)

    def on_end(self, compiling: event.Event) -> None:
        pass


@cache
def announce_compiling(cached: bool) -> None:
    """Printed only once in a process, as the call is cached."""
    how_often = (
        "It happens once for each kind of job."
        if cached
        else "It happens in every run, until NUMBA_CACHE_DIR names a folder that can be written to."
    )
    print(f"twoslice is compiling, which takes about a minute. {how_often}", file=sys.stderr)


event.register("numba:compile", _BeforeCompiling())
