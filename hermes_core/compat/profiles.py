"""Which profiles this process has served. `os.environ` can carry the values of only one."""

from pathlib import Path

_homes: set[Path] = set()


def note_profile(home: Path) -> None:
    _homes.add(home)
    if len(_homes) > 1:
        from hermes_core.compat.carrier import withdraw

        withdraw()


def serves_one_profile() -> bool:
    return len(_homes) <= 1
