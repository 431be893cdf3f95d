"""The host's record of a sandbox's snapshots. Modal keeps the images, but nothing there names them."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from hermes_sdk import BackendError
from hermes_sdk.host import replace_file

VERSION = 1
KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    image_id: str
    taken: float
    task_id: str
    base_image: str
    final: bool
    """Taken at clean-up, and no sandbox has been started from it since."""


class SnapshotRecord:
    def __init__(self, directory: Path, name: str) -> None:
        self._path = directory / f"{name}.json"

    @classmethod
    def all_in(cls, directory: Path) -> list["SnapshotRecord"]:
        return [cls(directory, path.stem) for path in sorted(directory.glob("hermes-*.json"))]

    def read(self) -> list[Snapshot]:
        """Oldest first."""
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError(f"its version is {stored['version']}, and this program reads {VERSION}")
            return [Snapshot(**snapshot) for snapshot in stored["snapshots"]]
        except FileNotFoundError:
            return []
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise BackendError(
                f"The record of Modal snapshots in {self._path} cannot be read: {error}",
                hint="Restore the file, or delete it to start from a fresh sandbox.",
            ) from error

    def latest(self) -> Snapshot | None:
        return next(reversed(self.read()), None)

    def exists(self) -> bool:
        """A record without snapshots says that a sandbox was started and has not been saved."""
        return self._path.exists()

    def mark_in_use(self) -> None:
        """From now on the sandbox may have files that no snapshot has."""
        if (latest := self.latest()) and latest.final:
            self.add(replace(latest, final=False))
        elif not self.exists():
            self._write([])

    def add(self, snapshot: Snapshot) -> None:
        expired = time.time() - KEPT_SECONDS
        kept = [old for old in self.read() if old.taken > expired and old.image_id != snapshot.image_id]
        self._write([*kept, snapshot])

    def _write(self, snapshots: list[Snapshot]) -> None:
        record = {"version": VERSION, "snapshots": [asdict(each) for each in snapshots]}
        replace_file(self._path, json.dumps(record).encode())

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)
