"""What the summary says of categorical columns, and of numbers that may be such."""

from collections.abc import Iterator
from itertools import compress

import pandas as pd

from twoslice.data.categories import may_be_codes
from twoslice.errors import listing, option
from twoslice.learning.design import Design

MOST_PAIRS = 5


def describe_categories(raw: Design) -> Iterator[str]:
    if names := sorted(raw.categories.keys() - {raw.class_column}):
        yield f"Read as categorical: {listing(names, 20)}."
    if codes := [*compress(raw.names, may_be_codes(raw.values) & raw.is_numeric)]:
        yield (
            f"Read as numbers, though they hold only a few whole ones: {listing(codes)}. If they "
            f"are codes for labels, use {option('categorical', codes[0])}."
        )


def describe_assumed(design: Design, edges: pd.DataFrame) -> Iterator[str]:
    """The edges that the search could not have turned, and that nothing else directs."""
    is_mixed = edges.source.isin(design.categories) & ~edges.target.isin(design.categories)
    doubtful = edges[is_mixed & ~edges.oriented & (edges.graph == "transition")]
    if len(doubtful):
        pairs = (f"{edge.source} -> {edge.target}" for edge in doubtful.itertuples())
        yield (
            "A categorical variable has only categorical parents, so these edges may be turned "
            f"round: {listing(pairs, MOST_PAIRS)}."
        )
