"""Shows resolved values in `os.environ`, for as long as a plugin that looks only there is being called."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from hermes_core.compat.profiles import serves_one_profile
from hermes_core.config.launch import carry, take_back

_calls: Counter[str] = Counter()
_lock = threading.RLock()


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


def withdraw() -> None:
    """Takes everything back at once, also from calls that are still running."""
    with _lock:
        for name in +_calls:
            take_back(name)
