"""Kernels: numerical loops that numba compiles, and that can also run as plain Python."""

import os
from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from time import process_time
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from twoslice.compute.fingerprint import fingerprint, globals_used
from twoslice.compute.interpreting import NUMPY
from twoslice.compute.jobs import ATTEMPT, BUILTINS, NotCompiled, Stopped, check_stop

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


class Kernel:
    def __init__(self, function: Any, **options: object) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options

    def __call__(self, *arguments: Any) -> Any:
        check_stop()
        if not (ATTEMPT.get().may_load or self._is_loaded()):
            raise Stopped
        try:
            # numba takes a second to get ready, even to find that nothing is cached.
            if ATTEMPT.get().may_interpret and not (self._is_loaded() or self._may_be_in_cache):
                raise NotCompiled
            result = self.compiled(*arguments)
        except NotCompiled:
            result = self._interpret(arguments)
        check_stop()  # a kernel that was told to stop returns an unfinished result
        return result

    @cached_property
    def compiled(self) -> Any:
        from twoslice.compute.compiling import compile_on_call

        function = self._bound(lambda callee: callee.compiled)
        # numba names the cache's files after the function, and by itself misses a changed callee.
        function.__qualname__ += f"_{fingerprint(self)}"
        return compile_on_call(function, self.options)

    @cached_property
    def interpreted(self) -> FunctionType:
        return self._bound(lambda callee: callee.interpreted, np=NUMPY, __builtins__=BUILTINS)

    def _is_loaded(self) -> bool:
        # Where numba's compiler is switched off, `compiled` is the plain function.
        return "compiled" in vars(self) and bool(getattr(self.compiled, "overloads", True))

    @cached_property
    def _may_be_in_cache(self) -> bool:
        """Told without numba where its usual folders are in use. A wrong guess only costs time."""
        source, files = Path(self.function.__code__.co_filename).parent, f"*/*{fingerprint(self)}*"
        folder = os.environ.get("NUMBA_CACHE_DIR") or source
        return any(Path(folder).glob(files)) or not os.access(source, os.W_OK)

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


@inner_kernel
def squared(value: float) -> float:
    """In plain Python, `value ** 2` goes through `pow`, whose last bit can differ."""
    return value * value


@inner_kernel
def unsigned(index: int) -> int:
    """The same index, visibly not negative, so that numba omits its check for wraparound."""
    return index & (2**62 - 1)
