"""Control groups, as folders of a test's own."""

from twoslice.compute import memory


def enter_groups(monkeypatch, folder, files):
    """The file `own` stands for /proc/self/cgroup, and the rest for those in /sys/fs/cgroup."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(content))
    monkeypatch.setattr(memory, "OWN_GROUPS", folder / "own")
    monkeypatch.setattr(memory, "GROUPS", folder)
