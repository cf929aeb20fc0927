"""The one module that uses numba. Importing that is a tenth of a small run, so this loads late."""

import sys
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any
from weakref import WeakSet

import numba
from numba.core import codegen, compiler, event

from twoslice.compute.jobs import ATTEMPT, NotCompiled, check_stop

_OUR_DISPATCHERS: WeakSet[Any] = WeakSet()


def compile_on_call(function: FunctionType, options: dict[str, object]) -> Any:
    options = options | {"no_cfunc_wrapper": True}  # no kernel is passed as an argument
    if options.get("no_cpython_wrapper"):
        options["pipeline_class"] = _InnerCompiler
    try:
        dispatcher = numba.njit(function, **options)
    except RuntimeError:  # no folder can hold the cache
        dispatcher = numba.njit(function, **options | {"cache": False})
    _OUR_DISPATCHERS.add(dispatcher)
    return dispatcher


class _InnerCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: FunctionType) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _LinkOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """An inner kernel's code, which is only optimised and assembled within its outermost caller.

    numba would do both for each function, with all that it calls, so that a loop at the end of a
    chain of eight calls was compiled eight times. That was half of the wait.
    """

    # Nothing is loaded, so there is no address for Python to call or to write the globals to.
    codegen = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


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
    print(f"twoslice is compiling, which takes up to a minute. {how_often}", file=sys.stderr)


event.register("numba:compile", _BeforeCompiling())
