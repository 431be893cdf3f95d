"""Shows a profile's values in `os.environ`, for as long as a plugin that looks only there is being called.

It can carry the values of only one profile, so a process that has served a second one carries none.
"""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hermes_core.config.launch import carry, take_back

_homes: set[Path] = set()
_calls: Counter[str] = Counter()
_lock = threading.RLock()


def note_profile(home: Path) -> None:
    _homes.add(home)
    if not serves_one_profile():
        with _lock:
            for name in +_calls:  # also from calls that are still running
                take_back(name)


def serves_one_profile() -> bool:
    return len(_homes) <= 1


@contextmanager
def carrying(values: Mapping[str, str]) -> Iterator[None]:
    with _lock:
        names = Counter(list(values) if serves_one_profile() else ())
        for name in names:
            carry(name, values[name])
        _calls.update(names)
    try:
        yield
    finally:
        with _lock:
            _calls.subtract(names)
            for name in names:
                if not _calls[name]:
                    take_back(name)
