"""The current code gives the program what the release gave it."""

from pathlib import Path

import pytest
from released.comparison import differences
from released.program import PARTS
from released.recording import record

RESULTS = Path(__file__).parent / "results"


@pytest.mark.filterwarnings("ignore")  # a new warning breaks no program
@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
def test_the_results_are_the_releases(part, tmp_path):
    name = part.__name__
    if name.startswith("with_"):
        pytest.importorskip(name.removeprefix("with_"))
    record(part, tmp_path / name)
    assert list(differences(RESULTS / name, tmp_path / name)) == []


def test_every_stored_part_is_run():
    stored = {folder.name for folder in RESULTS.iterdir()}
    assert stored == {part.__name__ for part in PARTS}
