"""The check of the class's probabilities, on held-out rows."""

from twoslice.errors import warn
from twoslice.learning.held_out import HeldOut

SURE = 0.99
# Errors come in runs, so a model that is right can pass its own share of them by chance.
EXCESS, LEAST_WRONG = 2, 10


def count_sure(held_out: HeldOut) -> tuple[int, int]:
    """How many rows were decoded with a probability over SURE, and how many of those wrongly."""
    is_sure = held_out.confidence > SURE
    return int(is_sure.sum()), int((held_out.decoded != held_out.labels)[is_sure].sum())


def warn_if_overconfident(held_out: HeldOut) -> None:
    sure, wrong = count_sure(held_out)
    if wrong >= max(LEAST_WRONG, EXCESS * (1 - SURE) * sure):
        warn(
            f"the class's probabilities are overconfident: of the held-out rows decoded with a "
            f"probability over {SURE}, {wrong / sure:.1%} are wrong; judge a decoded class by the "
            "summary's confusion table"
        )
