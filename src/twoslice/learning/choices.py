"""What a model has beyond edges at lags 0 and 1."""

from typing import Any, NamedTuple

MOST_LAGS = 48  # how many; `model.MOST_LAG` is the longest
MOST_FACTORS = 20
MOST_PERIODS = 8


class Choices(NamedTuple):
    """The fields are named as the keywords of `learn`."""

    lags: tuple[int, ...] = (1,)  # in rising order, without 0
    factors: int = 0
    trend: bool = False
    period: tuple[float, ...] = ()
    levels: bool = False

    def changes_to(self, other: "Choices") -> dict[str, Any]:
        return {key: new for key, new in other._asdict().items() if new != getattr(self, key)}

    def keywords(self) -> dict[str, object]:
        """As a user would pass them to `learn`."""
        lags = self.lags[-1] if self.lags[-1] == len(self.lags) else list(self.lags)
        return self._asdict() | {"lags": lags, "period": list(self.period)}


def most_factors(readings: int) -> int:
    """With more, the factors could not be told from the readings' own noise."""
    return min(MOST_FACTORS, max(readings - 1, 0) // 2)
