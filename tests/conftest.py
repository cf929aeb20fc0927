import gc
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / "numba"))
# Otherwise what a test runs would depend on the tests before it.
os.environ["TWOSLICE_COMPILE"] = "1"


def pytest_addoption(parser):
    parser.addoption("--update-pictures", action="store_true", help="rewrite docs/pictures/")


@pytest.fixture(scope="session", autouse=True)
def _compiling_is_announced_already():
    """Or the first test to compile would find the announcement among its messages."""
    from twoslice.compute.compiling import announce_compiling

    announce_compiling(cached=True)


@pytest.fixture(autouse=True)
def _commands_leave_the_collector_as_it_was():
    usual = gc.get_threshold()
    yield
    gc.set_threshold(*usual)


@pytest.fixture
def public_data():
    """The public data sets, which the project does not redistribute."""
    folder = os.environ.get("TWOSLICE_DATA")
    if not folder:
        pytest.skip("set TWOSLICE_DATA to a folder with dream4, occupancy and tennessee-eastman")
    return Path(folder)
