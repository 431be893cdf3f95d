"""One-way sync of a host directory into a sandbox."""

import stat
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_sdk._waiting import Holding
from hermes_sdk.sync.watcher import Listing, watcher_of

if TYPE_CHECKING:
    from hermes_sdk.environment import ShellEnvironment
    from hermes_sdk.files import Files


class DirectorySync:
    """Copies directories and regular files. Links are left out: one in a cache may lead to anything.

    Args:
        target: The sandbox.
        host_dir: The directory to copy. It need not exist yet.
        sandbox_dir: Where its contents go.
    """

    def __init__(self, target: "Files | ShellEnvironment", host_dir: Path, sandbox_dir: str) -> None:
        self._target = target
        self._root = Path(host_dir).absolute()
        self._sandbox_dir = sandbox_dir
        self._watcher = watcher_of(self._root)
        self._lock = threading.Lock()
        self._synced: Listing = {}

    def sync(self) -> None:
        """Sends what changed and removes what was deleted. What fails is tried again by the next call."""
        with Holding(self._lock):
            listing = self._watcher.listing()
            if listing is self._synced:
                return
            old = self._synced
            changed = [
                name
                for name, entry in listing.items()
                if name not in old or old[name].version != entry.version
            ]
            removed = [
                name for name in old if name not in listing or _kind(old, name) != _kind(listing, name)
            ]
            if changed or removed:
                from hermes_sdk.sync.batch import send_changes

                send_changes(self._target, self._root, self._sandbox_dir, listing, changed, removed)
            self._synced = listing


def _kind(listing: Listing, name: str) -> int:
    return stat.S_IFMT(listing[name].status.st_mode)
