"""Kernels: numerical loops that numba compiles, and that can also run as plain Python.

Write a new feature in numpy first, and make a kernel only of what a profile shows. Then:

- Both ways must give the same bits. Write `squared(x)` for `x ** 2`, `np.sum(x)` for `x.sum()` of
  floats, and `np.int64(1) << n` where n can be 63. `TWOSLICE_COMPILE=1` compiles at once.
- numba cannot type `:=` in a condition. `fastmath` is off, as log 0 is an infinity.
- A job stops at its next kernel call, so a kernel that can run for minutes reads `stop_flag()`.
- Compiled code is cached beside the source, in the user's cache folder, or in `NUMBA_CACHE_DIR`.
"""

import dis
import hashlib
import math
import os
from collections.abc import Callable, Iterator
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from time import process_time
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeVar, cast, get_args

import numpy as np
from numpy.typing import NDArray

from twoslice.compute.jobs import ATTEMPT, BUILTINS, NotCompiled, Stopped, check_stop

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_INNER = {"_nrt": False, "no_cpython_wrapper": True}

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    # numpy's error model drops the check before each division, which would stop vectorisation.
    return cast(Function, Kernel(function, cache=True, nogil=True, error_model="numpy"))


def inner_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and that only other kernels may call.

    It is inlined and skips reference counting, which for a tuple of arrays can cost more than the
    work. It has no Python wrapper, which is slow to compile, and is cached within its callers.
    """
    return cast(Function, Kernel(function, error_model="numpy", forceinline=True, **_INNER))


def large_inner_kernel(function: Function) -> Function:
    """An inner kernel that is not inlined, as compiling a copy for each call would take long."""
    return cast(Function, Kernel(function, error_model="numpy", **_INNER))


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
        return self._dispatcher(self.options)

    @cached_property
    def linked(self) -> Any:
        """For other kernels to call. Only the outermost is optimised, assembled and cached."""
        linking = {"cache": False, "nogil": False, "no_cpython_wrapper": True}
        # Unless it is told, numba inlines all that an inlined kernel calls, however large.
        return self._dispatcher({"forceinline": False} | self.options | linking)

    def _dispatcher(self, options: dict[str, object]) -> Any:
        from twoslice.compute.compiling import compile_on_call

        function = self._bound(lambda callee: callee.linked)
        # numba names the cache's files after the function, and by itself misses a changed callee.
        function.__qualname__ += f"_{fingerprint(self)}"
        return compile_on_call(function, options)

    @cached_property
    def interpreted(self) -> FunctionType:
        return self._bound(lambda callee: callee.interpreted, np=_NUMPY, __builtins__=BUILTINS)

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
            for name, value in _globals_used(self.function).items()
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


@cache
def fingerprint(kernel: Kernel) -> str:
    """A digest of its code and options, and of the kernels, constants and types that it uses."""
    function = kernel.function
    parts = function.__code__, kernel.options, _globals_used(function), function.__annotations__
    return hashlib.sha256(_describe(parts).encode()).hexdigest()[:16]


@cache
def _globals_used(function: FunctionType) -> dict[str, Any]:
    known = function.__globals__
    return {name: known[name] for name in _names(function.__code__) if name in known}


def _names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _describe(part: Any) -> str:
    """Like `repr`, but with no memory addresses, so that every process gets the same text."""
    if isinstance(part, ModuleType):
        return part.__name__
    if hasattr(part, "__wrapped__"):
        return fingerprint(part)
    if isinstance(part, CodeType):
        return _describe((part.co_code, part.co_consts, part.co_names, part.co_varnames))
    if isinstance(part, type) and hasattr(part, "_fields"):
        return _describe((repr(part), part.__annotations__))
    if isinstance(part, dict):
        return _describe(list(part.items()))
    if isinstance(part, tuple | list):
        return f"({', '.join(map(_describe, part))})"
    return _describe(get_args(part)) if get_args(part) else repr(part)


def _exp(values: Floats) -> Floats:
    return np.array([math.exp(value) for value in values.tolist()])


def _log(values: Floats) -> Floats:
    return np.array([math.log(value) if value else -math.inf for value in values.tolist()])


def _sum(values: Floats, axis: int = 0) -> Floats:
    """Add the terms in order, as numba does. numpy adds them pairwise."""
    return values.cumsum(axis).take(-1, axis)


# What an interpreted kernel sees in place of numpy, whose vectorised routines round differently
# from numba's loops. With the same bits, a tie between two answers falls the same way in both.
_NUMPY = SimpleNamespace(**vars(np) | {"exp": _exp, "log": _log, "sum": _sum})
