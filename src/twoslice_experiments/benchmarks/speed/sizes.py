"""One job at each of its sizes, through its function and its command; and its first call."""

import os
import pickle
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numba.core.config import reload_config

from twoslice.cli.app import app
from twoslice.data.formats import write_table
from twoslice.errors import InputError, nearest
from twoslice_experiments.benchmarks.speed.inputs import MODEL_FILE, TABLE_FILE, Given
from twoslice_experiments.benchmarks.speed.jobs import JOBS, SpeedJob, read
from twoslice_experiments.benchmarks.speed.measuring import (
    Rows,
    beside,
    in_turns,
    process_seconds,
    share_one_heap,
)
from twoslice_experiments.config import Benchmarks, Speeds

GROWTH = 10
COMMANDS = [command.callback.__name__ for command in app.registered_commands if command.callback]
COMMAND = "from twoslice.cli.app import app; app()"
READING = "import pandas, sys; [pandas.read_csv(file) for file in sys.argv[1:]]"
CALL = "import pickle; pickle.load(open('call.pickle', 'rb'))()"
# Without these, a process is like the first after installing.
COMPILER_SETTINGS = "TWOSLICE_COMPILE", "NUMBA_CACHE_LOCATOR_CLASSES"


def job(name: str, settings: Benchmarks, data: Path) -> Rows:
    share_one_heap()
    for size, growth, given in _inputs(name, settings.speed, data):
        with_command = not growth and JOBS[name].function.__name__ in COMMANDS
        with _among_files(given, with_table=with_command or JOBS[name].function is read):
            row = _function(JOBS[name], given, 1 if growth else settings.speed.repetitions)
            row |= _command(JOBS[name], given) if with_command else {}
        yield {"job": name, "size": size, "work_growth": growth} | _shape(given) | row


def first_call(name: str, settings: Benchmarks, data: Path) -> Rows:
    """Two new processes, of which the first finds no compiled kernel."""
    *_, given = next(_inputs(name, settings.speed, data))
    with _among_files(given, with_table=True):
        Path("call.pickle").write_bytes(pickle.dumps(_call(JOBS[name], given)))
        usual = {key: value for key, value in os.environ.items() if key not in COMPILER_SETTINGS}
        fresh = usual | {"NUMBA_CACHE_DIR": str(Path("kernels").absolute())}
        first, second = (process_seconds(CALL, env=fresh) for _ in range(2))
    yield {"job": name} | _shape(given) | {"seconds": first, "other_seconds": second}


def _inputs(name: str, settings: Speeds, data: Path) -> Iterator[tuple[str, int | None, Given]]:
    """Each size's name, its work over that of the large one, and its input. The large is first."""
    if name not in JOBS:
        raise InputError(f"no job is named {name!r}; {nearest(name, JOBS)}")
    _, given, _, size, powers = JOBS[name]
    if "." in name:
        yield "real", None, given(data / name.partition(".")[0])
        return
    rows, variables = getattr(settings, size)
    yield "large", None, given(rows, variables)
    yield "small", None, given(*settings.small)
    if powers[0]:
        yield "rows", GROWTH ** powers[0], given(GROWTH * rows, variables)
    if powers[1]:
        yield "variables", GROWTH ** powers[1], given(rows, GROWTH * variables)


def _shape(given: Given) -> dict[str, int | None]:
    table = given.table
    if table is None:
        (model,) = given.arguments
        return {"rows": given.options.get("length"), "variables": len(model.observed)}
    return {"rows": len(table), "variables": len(set(table) - {"sequence", "time", "date"})}


@contextmanager
def _among_files(given: Given, with_table: bool) -> Iterator[None]:
    if kernels := os.environ.get("NUMBA_CACHE_DIR"):  # it must not move with the working folder
        os.environ["NUMBA_CACHE_DIR"] = str(Path(kernels).absolute())
        reload_config()
    with TemporaryDirectory() as folder, chdir(folder):
        if given.model:
            given.model.save(MODEL_FILE)
        if given.table is not None and with_table:
            write_table(given.table, Path(TABLE_FILE))
        yield


def _options(job: SpeedJob, given: Given) -> dict[str, Any]:
    return given.options | (
        {"threads": 1} if "threads" in signature(job.function).parameters else {}
    )


def _call(job: SpeedJob, given: Given) -> partial[Any]:
    return partial(job.function, *given.arguments, **_options(job, given))


def _function(job: SpeedJob, given: Given, turns: int) -> dict[str, Any]:
    costs = in_turns(turns, _call(job, given), job.rival.prepare(given))
    return {"beside": job.rival.name, "mib": costs[0].mib} | beside(*costs)


def _command(job: SpeedJob, given: Given) -> dict[str, float]:
    tables = [TABLE_FILE] * (given.table is not None)
    words = [job.function.__name__, *[MODEL_FILE] * bool(given.model), *tables]
    for key, value in _options(job, given).items():
        words += ["--" + key.removesuffix("_column").replace("_", "-"), value]
    return {
        "command_seconds": process_seconds(COMMAND, *words, "--out", "out.csv"),
        "reading_seconds": process_seconds(READING, *tables),
    }
