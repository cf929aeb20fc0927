"""Kernels: numerical loops that numba compiles, and that can also run as plain Python."""

import sys
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from time import process_time
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from twoslice.compute.fingerprint import fingerprint, globals_used
from twoslice.compute.interpreting import NUMPY
from twoslice.compute.jobs import ATTEMPT, BUILTINS, Stopped, check_stop

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    # numpy's error model drops the check before each division, which would stop vectorisation.
    return cast(Function, Kernel(function, cache=True, nogil=True, error_model="numpy"))


def inner_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and that only other kernels may call.

    It is inlined and skips reference counting, which for a tuple of arrays can cost more than the
    work. It has no Python wrapper, which is slow to compile, and is cached within its callers.
    """
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, Kernel(function, error_model="numpy", forceinline=True, **bare))


class NotCompiled(BaseException):
    """There is no machine code for these arguments, and the job would rather not wait for it."""


class Kernel:
    def __init__(self, function: Any, **options: object) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options

    def __call__(self, *arguments: Any) -> Any:
        check_stop()
        if not (ATTEMPT.get().may_load or getattr(self.compiled, "signatures", None)):
            raise Stopped
        try:
            # numba takes a second to get ready, even to find that nothing is cached.
            if ATTEMPT.get().may_interpret and not self._was_ever_compiled():
                raise NotCompiled
            result = self.compiled(*arguments)
        except NotCompiled:
            result = self._interpret(arguments)
        check_stop()  # a kernel that was told to stop returns an unfinished result
        return result

    @cached_property
    def compiled(self) -> Any:
        function = self._bound(lambda callee: callee.compiled)
        # numba names the cache's files after the function, and by itself misses a changed callee.
        function.__qualname__ += f"_{fingerprint(self)}"
        try:
            return numba.njit(function, **self.options)
        except RuntimeError:  # no folder can hold the cache
            return numba.njit(function, **self.options | {"cache": False})

    @cached_property
    def interpreted(self) -> FunctionType:
        return self._bound(lambda callee: callee.interpreted, np=NUMPY, __builtins__=BUILTINS)

    def _was_ever_compiled(self) -> bool:
        return bool(numba.config.DISABLE_JIT or self.compiled.signatures) or self._is_in_cache

    @cached_property
    def _is_in_cache(self) -> bool:
        folder = self.compiled.stats.cache_path
        return folder is not None and any(Path(folder).glob(f"*{fingerprint(self)}*"))

    def _bound(self, version: Callable[["Kernel"], object], **others: object) -> FunctionType:
        """A copy of the function in which a call to another kernel goes to `version(kernel)`."""
        used = {
            name: version(value) if isinstance(value, Kernel) else value
            for name, value in globals_used(self.function).items()
        }
        return FunctionType(
            self.function.__code__, used | others | {"__name__": self.function.__module__}
        )

    def _interpret(self, arguments: tuple[Any, ...]) -> Any:
        attempt = ATTEMPT.get()
        attempt.interpreting_since = attempt.interpreting_since or process_time()
        try:
            with np.errstate(all="ignore"):
                return self.interpreted(*arguments)
        except (ArithmeticError, ValueError) as error:
            # Python raises where machine code goes on with an infinity or NaN, as for log 0.
            raise Stopped from error


class _BeforeCompiling(event.Listener):  # type: ignore[misc]
    """numba calls this once it has found nothing in the cache."""

    def on_start(self, compiling: event.Event) -> None:
        dispatcher = compiling.data["dispatcher"]
        if dispatcher.py_func.__module__.startswith("twoslice."):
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


@inner_kernel
def squared(value: float) -> float:
    """In plain Python, `value ** 2` goes through `pow`, whose last bit can differ."""
    return value * value


@inner_kernel
def unsigned(index: int) -> int:
    """The same index, visibly not negative, so that numba omits its check for wraparound."""
    return index & (2**62 - 1)
