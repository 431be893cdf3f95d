"""A profile's snapshots. The backend has the files, and a record here has the rest."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, cast

from hermes_core.config import Launch, Scope
from hermes_core.plugins import discover
from hermes_core.sessions.backend import Backend, Notify, bind_backend, log_warning, scope_of, scope_with
from hermes_core.sessions.stored.claims import SharedRecord
from hermes_core.sessions.stored.named import are_exports
from hermes_sdk import (
    BackendError,
    Capability,
    Environment,
    FileError,
    HermesError,
    InputError,
    ShellState,
    SnapshotInfo,
    SnapshotProvider,
    Unsupported,
    awaited,
)
from hermes_sdk._waiting import Waiting
from hermes_sdk.provider import declared_capabilities

_ID = re.compile(r"snap-[0-9a-f]{12}")
_FIELDS: dict[str, type] = {
    **dict.fromkeys(("backend", "image", "name", "reference", "cwd", "status"), str),
    **dict.fromkeys(("exports", "settings"), dict),
    "left_out": list,
    "time": float,
}
SAVING, KEPT, FOR_A_FORK = "saving", "kept", "for a fork"
"""A record's status. Only a kept one is listed, and the others go as soon as nobody holds them."""


@dataclass(frozen=True)
class Snapshot:
    """A sandbox's files, with its shell's directory and exports.

    Attributes:
        id: What `open_session(snapshot=)` takes, in any process of the same profile.
        backend: Where the files are, and so where its sandboxes run.
        image: The image that the sandbox was first made from. Empty on a backend without images.
        cwd: The shell's directory.
        created: When it was taken.
        left_out: What the sandbox had and the snapshot has not, each with the reason.
    """

    id: str
    backend: str
    image: str
    cwd: str
    created: datetime
    left_out: tuple[str, ...]


def list_snapshots(profile: str | None = None, *, launch: Launch | None = None) -> list[Snapshot]:
    """A profile's snapshots on all backends, oldest first. No backend is asked.

    Args:
        profile: The profile whose snapshots to list.
        launch: The variables and the directory to read settings with, in place of this process's.
    """
    kept = (each.described() for each in recorded_snapshots(scope_of(profile, launch)) if each.is_kept)
    return sorted(kept, key=lambda snapshot: snapshot.created)


def remove_snapshot(
    id: str, profile: str | None = None, *, notify: Notify | None = None, launch: Launch | None = None
) -> None:
    """Deletes a snapshot. It is refused while a session that was opened from it is open.

    Args:
        id: The snapshot's id.
        profile: The profile that has it.
        notify: Gets warnings, which otherwise go to the logger `hermes`.
        launch: The variables and the directory to read settings with, in place of this process's.
    """
    stored = StoredSnapshot.held(scope_of(profile, launch), id)
    if not stored.remove_unless_used(notify or log_warning):
        raise BackendError(
            f"The snapshot {id} is in use.", hint="Close the sessions that were opened from it."
        )


def recorded_snapshots(scope: Scope) -> Iterator["StoredSnapshot"]:
    for path in sorted(_directory(scope).glob("snap-*/record.json")):
        if (stored := StoredSnapshot(scope, path.parent.name)).load():
            yield stored


def snapshots_of(backend: Backend) -> SnapshotProvider:
    with backend.errors("name its capabilities"):
        if Capability.SNAPSHOTS not in declared_capabilities(backend.provider):
            raise Unsupported(
                f"The {backend.name} backend has no snapshots, so it cannot fork either.",
                hint="Use one that has them, such as docker, or copy the files with download and upload.",
            )
    return cast(SnapshotProvider, backend.provider)


class StoredSnapshot:
    """Whoever saves a snapshot or runs a sandbox from it holds it, so that no process removes it."""

    def __init__(self, scope: Scope, id: str) -> None:
        self.id = id
        self.fields: dict[str, Any] = {}
        self._scope = scope
        self._shared = SharedRecord(_directory(scope) / id)

    @classmethod
    def new(cls, scope: Scope) -> Self:
        return cls(scope, f"snap-{os.urandom(6).hex()}")

    @classmethod
    def held(cls, scope: Scope, id: str) -> Self:
        if isinstance(id, str) and _ID.fullmatch(id):
            stored = cls(scope, id)
            with stored._shared.alone():
                if stored.load() and stored.is_kept:
                    stored._shared.hold()
                    return stored
        raise InputError(f"This profile has no snapshot {id!r}.", hint="`hermes snapshots list` shows them.")

    @property
    def is_kept(self) -> bool:
        return bool(self.fields["status"] == KEPT)

    @property
    def info(self) -> SnapshotInfo:
        return SnapshotInfo(self.fields["name"], self.fields["reference"], tuple(self.fields["left_out"]))

    @property
    def state(self) -> ShellState:
        return ShellState(self.fields["cwd"], self.fields["exports"])

    def described(self) -> Snapshot:
        backend, image, cwd, time = map(self.fields.__getitem__, ("backend", "image", "cwd", "time"))
        return Snapshot(
            self.id, backend, image, cwd, datetime.fromtimestamp(time, UTC), (*self.info.left_out,)
        )

    def restored(self, backend: Backend, arguments: dict[str, Any]) -> Environment:
        created: Environment = awaited(snapshots_of(backend).create_from_snapshot(self.info, **arguments))
        return created

    def load(self) -> bool:
        if not (record := self._shared.record()):
            return False
        if not (
            all(isinstance(record.get(key), kind) for key, kind in _FIELDS.items())
            and are_exports(record["exports"])
        ):
            raise FileError(
                f"The record in {self._shared.directory} is damaged.",
                hint="Delete that directory, and remove the snapshot with the backend's own tools.",
            )
        self.fields = record
        return True

    def write(self, **fields: object) -> None:
        """The first call also holds it."""
        with self._shared.alone():
            self._shared.write({**self.fields, **fields})
            self._shared.hold()
            self.fields |= fields

    def release(self, notify: Notify) -> None:
        """Lets go of it, and removes it unless it is to be kept."""
        try:
            if self.fields and not self.is_kept:
                with Waiting():
                    self.remove_unless_used(notify)
        except HermesError as error:
            notify(f"{error.message} `hermes sandboxes prune` tries again.")
        finally:
            self._shared.leave()

    def remove_unless_used(self, notify: Notify, *, even_if_kept: bool = True) -> bool:
        self._shared.leave()
        with self._shared.alone():
            if not self.load():
                return True
            if self._shared.in_use() or (self.is_kept and not even_if_kept):
                return False
            scope = scope_with(self._scope, self.fields["settings"])
            backend = bind_backend(scope, discover(scope), self.fields["backend"], notify)
            with backend.errors("remove a snapshot"):
                awaited(snapshots_of(backend).remove_snapshot(self.info))
            self._shared.erase()
            return True


def _directory(scope: Scope) -> Path:
    return scope.home / "terminal" / "snapshots"
