import doctest
from pathlib import Path

import pytest

from twoslice import exchange


@pytest.mark.filterwarnings("ignore")
def test_the_examples_in_the_docstrings_run(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    assert doctest.testmod(exchange).failed == 0
