"""Remembers what was read from files, for as long as none of those files changes."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hermes_sdk._atomic import new_file

VERSION = 4

SETTLE_SECONDS = 2.0
"""A file this young can change again within one tick of its clock, or be part of a running install."""

Stamp = list[int] | None


class Reading(NamedTuple):
    value: Any
    """Anything that JSON can hold."""
    sources: list[str] | None
    """The paths, present or absent, that the value depends on. None keeps it out of the index."""


class _Entry(NamedTuple):
    value: Any
    stamps: dict[str, Stamp]


# Shared by threads without a lock: an entry never changes, and is checked against the disk on each use.
_entries: dict[str, _Entry] = {}
_restored: set[Path] = set()


class Index:
    """One look at the disk. The file carries the entries from one process to the next."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._stamps: dict[str, Stamp] = {}
        self._used: dict[str, _Entry] = {}
        self._changed = False
        if file not in _restored:
            _restored.add(file)
            _restore(file)

    def get(self, key: str, read: Callable[[], Reading]) -> Any:
        entry = _entries.get(key)
        if entry is None or not self._is_current(entry):
            settled = time.time_ns() - SETTLE_SECONDS * 1e9
            value, sources = read()
            entry = _Entry(value, {path: stamp(path) for path in sources or ()})
            if sources is None or any(known and known[0] > settled for known in entry.stamps.values()):
                return value
            _entries[key] = entry
            self._changed |= bool(value)
        self._used[key] = entry
        return entry.value

    def save(self) -> None:
        """A machine without plugins gets no file."""
        if not self._changed:
            return
        kept = {
            key: entry for key, entry in _entries.copy().items() if entry.value and self._is_current(entry)
        }
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with new_file(self._file) as file:
                file.write(json.dumps({"version": VERSION, "entries": kept | self._used}).encode())
        except OSError as error:
            logging.getLogger("hermes").debug("Plugins will be looked up afresh next time: %s", error)

    def _is_current(self, entry: _Entry) -> bool:
        for path, known in entry.stamps.items():
            if path not in self._stamps:
                self._stamps[path] = stamp(path)
            if self._stamps[path] != known:
                return False
        return True


def stamp(path: str) -> Stamp:
    """The change time comes first: unlike the modification time, no tool can set it back."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


def _restore(file: Path) -> None:
    # An index that is absent, damaged or of another version is rebuilt.
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads(file.read_bytes())
        if stored["version"] == VERSION:
            for key, (value, stamps) in stored["entries"].items():
                _entries.setdefault(key, _Entry(value, dict(stamps)))
