"""Tables with a row for each time and variable, which must be pivoted before they are read."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.cells import as_text, is_name
from twoslice.data.keys import Keys, sequence_codes
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option, warn

MOST_COLUMNS = 6  # the name and the value, and perhaps a unit, a flag or a site
VALUE_NAMES = {"value", "values", "val", "_value", "reading", "measurement"}
VARIABLE_NAMES = {
    *("variable", "var", "name", "key", "series", "feature", "field", "_field", "parameter"),
    *("metric", "measure", "indicator", "sensor", "sensor_id", "channel", "signal", "tag"),
}
IN_TURN = 0.75  # of the rows; a long table may lack some readings


def check_wide(table: Table, keys: Keys, variables: Collection[str], kept: Collection[str]) -> None:
    """Refuse a table whose words tell apart the rows of each time. `variables` are a model's."""
    frame, own = table.frame, keys.sequence + keys.time
    if frame.shape[1] > MOST_COLUMNS + len(own) or any(name in frame for name in variables):
        return
    columns = [name for name in frame if name not in own and name not in kept]
    worded = [name for name in columns if is_name(frame[name].iloc[0])]
    others = [name for name in columns if name not in worded]
    values = _named_as_values(others)
    if not (keys.time and worded and (values or len(others) == 1)):
        return
    words = pd.DataFrame({name: as_text(frame[name]) for name in worded})
    for names in (*([name] for name in worded), worded):
        name = words[names].nunique().idxmax()
        labels = words[name].unique()
        named = 1 < len(labels) <= len(frame) / 2 and all(map(is_name, labels))
        if named and _fill_a_grid(_groups(frame[own]), _groups(words[names])):
            raise InputError(_pivot_advice(name, labels, (values or others)[0]))


def check_not_long(
    table: Table, name: str, codes: Ints, states: list[str], starts: Ints, timed: bool
) -> None:
    """Refuse a column of words with two signs of naming variables, where no time proves it.

    `starts` are the sequences' first rows. If `timed`, each row has a time of its own.
    """
    frame, suggestive = table.frame, name.lower() in VARIABLE_NAMES
    if (timed and not suggestive) or codes.min() < 0:
        return
    owners = np.arange(len(starts) - 1).repeat(np.diff(starts))
    narrow, turns = frame.shape[1] <= MOST_COLUMNS, _share_in_turn(owners, codes, len(states))
    arranged = turns > IN_TURN or (narrow and not timed and _in_blocks(owners, codes))
    if not (suggestive or arranged):
        return
    values = _named_as_values(frame)
    others = [other for other in frame.columns[:MOST_COLUMNS].tolist() if other != name]
    # A time that goes by another name, such as `year`, stands still while the words take turns.
    times = (_groups(pd.DataFrame({0: owners, 1: as_text(frame[o]).array})) for o in others)
    has_rounds = turns > IN_TURN and any(_fill_a_grid(each, codes) for each in times)
    if others and sum(map(bool, (suggestive, arranged, values, has_rounds))) > 1:
        raise InputError(
            f"{_pivot_advice(name, states, (values or others)[-1])}; "
            f"if the column is itself a variable, use {option('categorical', name)}"
        )
    if others and turns == 1:
        warn(
            f"the labels of column {name!r} take turns; if they name variables, pivot the table; "
            f"if sequences, use {option('sequence', name)}; if neither, "
            f"{option('categorical', name)} ends this warning"
        )


def _named_as_values(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if name.lower() in VALUE_NAMES]


def _groups(frame: pd.DataFrame) -> Ints:
    return sequence_codes(Table(frame), frame.columns.tolist())


def _fill_a_grid(times: Ints, words: Ints) -> bool:
    """Whether times have several words each, and none twice. Chance would repeat some."""
    rows, count, kinds = len(times), times.max() + 1, words.max() + 1
    distinct = len(pd.unique(times * kinds + words))
    return distinct >= max(0.99 * rows, 1.25 * count, count * kinds / 3)


def _share_in_turn(owners: Ints, codes: Ints, kinds: int) -> float:
    """The share of steps in which a word gives way to its usual successor."""
    steps = len(codes) - (owners[-1] + 1)
    moves = (codes[1:] != codes[:-1]) & (owners[1:] == owners[:-1])
    if steps < 2 * kinds or np.count_nonzero(moves) < IN_TURN * steps:
        return 0
    counts = np.bincount((codes[:-1] * kinds + codes[1:])[moves], minlength=kinds**2)
    return counts.reshape(kinds, kinds).max(axis=1).sum() / steps


def _in_blocks(owners: Ints, codes: Ints) -> bool:
    """Whether the words change within sequences, and none returns there."""
    pairs = codes * len(owners) + owners
    return owners[-1] + 1 < len(pd.unique(pairs)) == np.count_nonzero(np.diff(pairs)) + 1


def _pivot_advice(name: str, labels: Iterable[str], value: str) -> str:
    return (
        f"the table seems to be in long format, with the variables {listing(labels, 3)} named "
        f"in column {name!r}; give each variable its own column, as pandas' "
        f"pivot(columns={name!r}, values={value!r}) does, or if they are separate runs of "
        f"one variable, use {option('sequence', name)}"
    )
