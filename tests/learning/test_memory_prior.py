"""The marginal likelihood that chooses the width of the memory's prior."""

import numpy as np

from twoslice.learning.memory import WIDTHS, _deviances


def test_a_constant_parent_gains_no_family_a_memory():
    cells = np.random.default_rng(0).normal(size=(4, 200))
    cells[0], cells[2] = 1, 0
    ridges = np.array([0, 0, 0, 1]) / WIDTHS[:, None, None] ** 2
    deviances = _deviances((cells @ cells.T)[None, None], ridges)
    assert np.isfinite(deviances).all()
    assert deviances.argmin() == 0
