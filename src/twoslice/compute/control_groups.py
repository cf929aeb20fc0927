"""Linux's control groups, through which containers and Slurm limit processors and memory."""

from collections.abc import Iterator
from pathlib import Path

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def control_groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and the folder of this process's group, and of each above it, as all limit it.

    A folder may be missing: a container can see its own group in the place of the topmost.
    """
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            version, root = (1, GROUPS / controller) if controllers else (2, GROUPS)
            own = Path(path.lstrip("/"))
            yield from ((version, root / group) for group in (own, *own.parents))
