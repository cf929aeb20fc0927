"""A digest of all that a kernel's machine code depends on, in whichever file that lies."""

import dis
import hashlib
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args


@cache
def fingerprint(kernel: Any) -> str:
    """A digest of its code and options, and of the kernels, constants and types it uses."""
    function = kernel.function
    parts = function.__code__, kernel.options, globals_used(function), function.__annotations__
    return hashlib.sha256(_describe(parts).encode()).hexdigest()[:16]


@cache
def globals_used(function: FunctionType) -> dict[str, Any]:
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
