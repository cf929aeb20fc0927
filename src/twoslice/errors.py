"""What users are told about their input, and the checks that all options share."""

import shlex
import sys
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from numbers import Integral, Real
from traceback import walk_stack
from types import FrameType
from typing import Any

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_WARNED: ContextVar[set[str] | None] = ContextVar("warned", default=None)
_CALLER: ContextVar[FrameType | None] = ContextVar("caller", default=None)
_HELD: ContextVar[list[str] | None] = ContextVar("held", default=None)


class InputError(ValueError):
    """A file, table or option that cannot be used. The message names the place and the cause."""


class ResultWarning(UserWarning):
    """There is a result, but also something to know before trusting it."""


def warn(message: str) -> None:
    if (held := _HELD.get()) is not None:
        held.append(message)
        return
    if (warned := _WARNED.get()) is not None:
        if message in warned:
            return
        warned.add(message)
    caller = _caller()
    place = caller.f_code.co_filename, caller.f_lineno, caller.f_globals.get("__name__", "")
    shown = caller.f_globals.setdefault("__warningregistry__", {})
    warnings.warn_explicit(message, ResultWarning, *place, shown)


def _caller() -> FrameType:
    """The user's frame that called the library. A job's threads do not have it on their stacks."""
    stack = [
        (frame, frame.f_globals.get("__name__", "")) for frame, _ in walk_stack(sys._getframe())
    ]
    caller = stack[-1][0]
    for frame, module in reversed(stack):
        if module.startswith("twoslice."):
            break
        if module not in ("contextlib", "functools"):  # whose decorators wrap our functions
            caller = frame
    return _CALLER.get() or caller


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Also on the threads that take a copy of this context, and at the user's line there too."""
    warned, caller = _WARNED.set(set()), _CALLER.set(_caller())
    try:
        yield
    finally:
        _WARNED.reset(warned)
        _CALLER.reset(caller)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collects the messages instead, for work whose result the user may never see."""
    messages: list[str] = []
    token = _HELD.set(messages)
    try:
        yield messages
    finally:
        _HELD.reset(token)


def option(keyword: str, value: object = None) -> str:
    """An option as the user would write it: `--max-tests 5` in a shell, `max_tests=5` in Python."""
    if not ON_COMMAND_LINE.get():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    return flag(keyword, value)


def flag(keyword: str, value: object = None) -> str:
    """An option as it is written in a shell."""
    name = "--" + keyword.removesuffix("_column").replace("_", "-")
    if isinstance(value, bool):
        return name if value else f"--no-{name[2:]}"
    if isinstance(value, Mapping):
        value = [f"{key}:{each}" for key, each in value.items()]
    if isinstance(value, tuple):  # one option with several values
        return f"{name} {shlex.join(value)}"
    if not isinstance(value, list):
        return name if value is None else f"{name} {shlex.quote(str(value))}"
    if keyword == "lags":  # a lone lag needs its comma, or it would mean all up to it
        return f"{name} {value[0]}," if len(value) == 1 else f"{name} {','.join(map(str, value))}"
    return " ".join(flag(keyword, each) for each in value or [0])


def options(**values: object) -> str:
    separator = " " if ON_COMMAND_LINE.get() else ", "
    return separator.join(option(keyword, value) for keyword, value in values.items())


def listing(names: Iterable[object], most: int = 8) -> str:
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def listed(value: Any) -> list[Any]:
    """An option that may be repeated takes a value, or a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def nearest(name: object, known: Collection[str]) -> str:
    """A hint to follow a message about an unknown name."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"did you mean {by_lower_case[close[0]]!r}?"
    return f"the choices are {listing(known)}" if known else "there are none"


def check_choice(keyword: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option(keyword)} must be one of {listing(choices)}, not {value!r}")


def check_columns(keyword: str, chosen: Iterable[str], columns: Collection[str]) -> None:
    for column in chosen:
        if column not in columns:
            hint = nearest(column, list(columns))
            raise InputError(f"{option(keyword, column)}: no column is named {column!r}; {hint}")


def check_count(keyword: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(
            f"{option(keyword)} must be a whole number of at least {least}, not {value!r}"
        )


def check_level(keyword: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{option(keyword)} must be a number between 0 and 1, not {value!r}")


def check_unused(choice: str, **given: object) -> None:
    for keyword, value in given.items():
        if value is not None:
            raise InputError(f"{choice} does not use {option(keyword)}")


def check_distinct(what: str, names: Iterable[object]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{what} {listing(repeated)} more than once")


@contextmanager
def at(place: object) -> Iterator[None]:
    """Prefix the message of any `InputError` raised inside with `place`, such as a file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__
