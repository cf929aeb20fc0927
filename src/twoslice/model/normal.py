"""What `monitor` knows of normal running. A learned model keeps it, under these keys."""

from dataclasses import dataclass, field

import numpy as np

SHARES = np.array([0.99, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001])


@dataclass(frozen=True)
class Normal:
    """A mapping lists only the readings that are out of the ordinary."""

    breadth: list[float] = field(default_factory=lambda: [0, 0, 0])  # median, its score, slope
    constants: list[str] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)  # of the blame; 0 for a set point
    repeats: dict[str, float] = field(default_factory=dict)  # the longest run of one value
    silences: dict[str, float] = field(default_factory=dict)  # the longest run of empty cells
    limits: list[float] = field(default_factory=list)  # for the first so many SHARES of alarms
    table_checksum: float = 0  # of the training table
    checksum: float = 0  # of the whole model as it was learned

    def __post_init__(self) -> None:
        if len(self.breadth) != 3 or (self.limits and not 0 < min(self.limits) < max(self.limits)):
            raise ValueError("is not as `learn` wrote it; leave it out")

    def limit(self, false_alarms: float) -> float:
        """Beyond the last of the limits, the tail goes on as the power law of the last four."""
        rarities, logs = -np.log(SHARES[: len(self.limits)]), np.log(self.limits[: len(SHARES)])
        slope, rarity = np.ptp(logs[-4:]) / np.ptp(rarities[-4:]), -np.log(false_alarms)
        beyond = max(rarity - rarities[-1], 0)
        return float(np.exp(np.interp(rarity, rarities, logs) + slope * beyond))
