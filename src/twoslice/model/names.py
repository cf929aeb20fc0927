"""Names for the variables that `learn` makes up."""

from collections.abc import Collection


def unused_names(wanted: list[str], taken: Collection[str]) -> list[str]:
    """All with as many underscores appended as it takes to avoid the user's names."""
    while any(name in taken for name in wanted):
        wanted = [f"{name}_" for name in wanted]
    return wanted
