"""What a host directory holds, without reading it again while nothing has changed."""

import os
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from hermes_sdk.sync.inotify import Inotify

_CLOCK_TICK = 50_000_000  # nanoseconds within which two writes may get the same timestamp


class Entry(NamedTuple):
    status: os.stat_result
    version: tuple[int, ...]
    """Equal only if the content is."""


Listing = dict[str, Entry]

# A user gets about 128 inotify instances, so sessions share one for each directory while any of them lives.
_in_use: "WeakValueDictionary[tuple[int, Path], Watcher]" = WeakValueDictionary()


def watcher_of(root: Path) -> "Watcher":
    return _in_use.setdefault((os.getpid(), root), Watcher(root))


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._lock = threading.Lock()
        self._identity: tuple[int, int] | None = None
        self._inotify: Inotify | None = None
        self._can_watch = True
        self._listing: Listing = {}

    def listing(self) -> Listing:
        """Directories and regular files, parents first. It stays the same object while nothing changes."""
        with self._lock:
            identity = self._root_identity()
            if identity != self._identity or (
                identity and (not self._inotify or self._inotify.saw_changes())
            ):
                self._identity = None  # so that an interrupted scan is repeated
                self._listing = self._scan() if identity else {}
                self._identity = identity
            return self._listing

    def _root_identity(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._root)
        except (FileNotFoundError, NotADirectoryError):
            return None
        # A directory that is made again may get its old inode, but its deletion was an event.
        return status.st_dev, status.st_ino

    def _scan(self) -> Listing:
        listing: Listing = {}
        now, pending = time.time_ns(), [""]
        while pending:
            prefix = pending.pop()
            for name, status in self._children(os.path.join(self._root, prefix)):
                if stat.S_ISDIR(status.st_mode):
                    listing[prefix + name] = Entry(status, ())
                    pending.append(f"{prefix}{name}/")
                elif stat.S_ISREG(status.st_mode):
                    # A fresh file may change again under the same timestamp, so it equals no other scan.
                    fresh = now if abs(now - status.st_ctime_ns) < _CLOCK_TICK else 0
                    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, fresh)
                    listing[prefix + name] = Entry(status, version)
        return listing

    def _children(self, directory: str) -> list[tuple[str, os.stat_result]]:
        """Watches before it reads, so that no change falls between the two."""
        self._watch(directory)
        children = []
        with (
            suppress(FileNotFoundError, NotADirectoryError, PermissionError),
            os.scandir(directory) as entries,
        ):
            for entry in entries:
                with suppress(FileNotFoundError):
                    children.append((entry.name, entry.stat(follow_symlinks=False)))
        return children

    def _watch(self, directory: str) -> None:
        if not self._can_watch:
            return
        try:
            from hermes_sdk.sync.inotify import Inotify

            self._inotify = self._inotify or Inotify()
            self._inotify.watch(directory)
        except (OSError, ImportError):  # from now on every call scans
            self._inotify, self._can_watch = None, False
