"""Tables with a row for each time and variable."""

from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.data.cells import as_text, unescaped
from twoslice.data.keys import Keys
from twoslice.data.table import Table
from twoslice.errors import InputError, check_distinct, listing, option, warn


def pivot(table: Table, keys: Keys) -> Table:
    """A row for each time. A further column stays if it has one value at each."""
    (names, values), frame = table.layout.long, table.frame
    codes, variables = pd.factorize(as_text(frame[names]))
    steps = table.groups(keys.sequence + keys.time)
    if not keys.time:  # each variable's rows are then its steps
        within = pd.Series(codes).groupby([steps, codes]).cumcount().to_numpy()
        steps = pd.factorize(steps * len(frame) + within)[0]
        if np.bincount(steps).min() < len(variables):
            raise InputError(f"some variables have fewer rows; name the time with {option('time')}")
    rows = np.full((len(variables), steps.max() + 1), -1)
    rows[codes, steps] = np.arange(len(frame))
    if (repeats := rows[codes, steps] != np.arange(len(frame))).any():
        cause = f"comes again at the same time; delete one row, or use {option('sequence')}"
        raise table.fault(names, repeats.argmax(), f"{variables[codes[repeats][0]]!r} {cause}")
    unused = {names, values, *table.unnamed_levels} - {*keys.sequence, *keys.time}
    rest = table.without(unused).frame
    if varying := rest.columns[rest.groupby(steps).nunique().max() > 1].tolist():
        warn(f"{table.name}: left out, as they differ among one time's rows: {listing(varying)}")
    kept = rest.drop(columns=varying).groupby(steps).first()
    cells = [pd.Series(frame[values].array.take(each, allow_fill=True)) for each in rows]
    wide = pd.concat([kept, *map(pd.Series.rename, cells, map(unescaped, variables))], axis=1)
    check_distinct("the table would have the column", wide.columns)
    wide.index = frame.index[np.unique(steps, return_index=True)[1]]
    return replace(table, frame=wide, unit=f"the time of {table.unit}")
