"""How much memory this process may still take, under every limit that applies to it."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from twoslice.errors import InputError

LIMIT_AND_USAGE = {1: ("memory.limit_in_bytes", "total_rss"), 2: ("memory.max", "anon")}
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
SMALL = 2**24  # bytes, for which it is not worth looking up the limits
RARELY = 1_000_000  # new objects between two searches for garbage; Python's own number is 700


def check_memory(what: str, needed: float) -> None:
    """Refuse work that needs more bytes than are free. The message reads "{what} need ..."."""
    if needed > SMALL and needed > (free := free_memory()):
        raise InputError(
            f"{what} need about {_amount(needed)} of memory, and {_amount(free)} is free"
        )


def free_memory() -> int:
    limits = [*_left_in_control_groups(), *_left_under_ulimit(), *_left_in_slurm_job()]
    return max(0, min([psutil.virtual_memory().available, *limits]))


def threads_within_memory(threads: int, each: float) -> int:
    """No more than the free memory allows, at so many bytes for each."""
    return threads if threads * each <= SMALL else max(1, min(threads, int(free_memory() // each)))


@contextmanager
def rare_collection() -> Iterator[None]:
    """For making many objects that all live on, which Python would keep searching for garbage."""
    usual = gc.get_threshold()
    if is_first := 0 < usual[0] < RARELY:  # if not, another thread may be about to restore it
        gc.set_threshold(RARELY)
    try:
        yield
    finally:
        if is_first:
            gc.set_threshold(*usual)


def _amount(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def _left_in_control_groups() -> Iterator[int]:
    for version, group in control_groups("memory"):
        limit, usage = LIMIT_AND_USAGE[version]
        with suppress(OSError, ValueError):  # no limit is "max"
            yield int((group / limit).read_text()) - _used(group, usage)


def _used(group: Path, key: str) -> int:
    """Bytes in use, without the file cache, which the system frees on demand."""
    with suppress(OSError, KeyError):
        return int(dict(map(str.split, (group / "memory.stat").read_text().splitlines()))[key])
    return psutil.Process().memory_info().rss


def _left_under_ulimit() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _left_in_slurm_job() -> Iterator[int]:
    """Some sites enforce a job's memory by watching it, with no control group."""
    per_node, per_cpu, cpus = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if mebibytes := per_node or per_cpu * cpus:
        yield mebibytes * 2**20 - psutil.Process().memory_info().rss


def control_groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and the folder of this process's control group, and of each above it.

    Through these, containers and Slurm limit processors and memory on Linux.
    A folder may be missing: a container can see its own group in the place of the topmost.
    """
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            version, root = (1, GROUPS / controller) if controllers else (2, GROUPS)
            lowest = Path(path.lstrip("/"))
            yield from ((version, root / group) for group in (lowest, *lowest.parents))
