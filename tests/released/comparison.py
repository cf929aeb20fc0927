"""How results differ from the release's, in ways that would break a user's program."""

import csv
import json
import math
from contextlib import suppress

import yaml

# Last bits differ between processors and between versions of a library.
ROUNDING = {"rel_tol": 1e-7, "abs_tol": 1e-9}


def differences(released, current):
    """A line for each fault of the folder `current`. It may have more files than `released`."""
    for old in sorted(released.iterdir()):
        if not (new := current / old.name).exists():
            yield f"{old.name}: is gone"
            continue
        texts = old.read_text("utf-8"), new.read_text("utf-8")
        if old.suffix == ".csv":
            yield from _tables(old.name, *(list(csv.reader(text.splitlines())) for text in texts))
        elif old.suffix == ".json":
            yield from _values(old.name, *map(json.loads, texts))
        else:
            # The release would refuse a model file with a key that it does not know.
            yield from _values(old.name, *map(yaml.safe_load, texts), may_grow=False)


def _tables(place, old, new):
    header = old[0]
    if new[0][: len(header)] != header:
        yield f"{place}: the columns {header} became {new[0]}"
        return
    # Appended columns are cut off.
    rows = (
        [dict(zip(header, map(_cell, row), strict=False)) for row in table[1:]]
        for table in (old, new)
    )
    yield from _values(place, *rows)


def _cell(text):
    """Whole numbers, such as times and lags, are never rounded."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _values(place, old, new, may_grow=True):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from _values(f"{place}/{key}", old[key], new[key], may_grow)
            else:
                yield f"{place}/{key}: is gone"
        if not may_grow:
            yield from (f"{place}/{key}: is new" for key in new if key not in old)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _values(f"{place}/{index}", *pair, may_grow)
    elif not _same(old, new):
        yield f"{place}: {old!r} became {new!r}"


def _same(old, new):
    if type(old) is not type(new):
        return False
    return math.isclose(old, new, **ROUNDING) if isinstance(old, float) else old == new
