"""Control groups, as folders of a test's own."""

from twoslice.compute import control_groups


def enter_groups(monkeypatch, folder, files):
    """The file `own` stands for /proc/self/cgroup, and the rest for those in /sys/fs/cgroup."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(content))
    monkeypatch.setattr(control_groups, "OWN_GROUPS", folder / "own")
    monkeypatch.setattr(control_groups, "GROUPS", folder)
