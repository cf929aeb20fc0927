import numpy as np
import pytest
from support.helpers import chain_table, told

from twoslice.data.sequences import read_sequences
from twoslice.learning.reading import make_design

TABLE = chain_table(1, 1000)[list("abcd")]
ROWS = TABLE.index


def messages_for(column):
    with told() as messages:
        make_design(read_sequences(TABLE.assign(x=column)))
    return messages


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (ROWS + 30 * (ROWS > 100), "'x' counts up, but skips"),
        (ROWS % 200 * 0.1 + 1, "'x' counts up, but skips or starts again"),
    ],
)
def test_an_oddity_is_named(column, expected):
    (message,) = messages_for(column)
    assert expected in message


@pytest.mark.parametrize(
    "column",
    [np.exp(TABLE.a), TABLE.a.cumsum(), ROWS // 500, ROWS == 5, TABLE.a.clip(1), np.nan],
)
def test_skew_trends_switches_and_rare_events_are_no_oddity(column):
    assert messages_for(column) == []


def test_a_running_total_is_no_counter():
    assert messages_for(np.exp(TABLE.a).cumsum()) == []
