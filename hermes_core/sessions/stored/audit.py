"""The audit log: one JSON line for each command, job, typed line, file call and refusal.

The line is written when the end is known. Until then a locked file holds a first version, which the next
session moves to the log if this process dies.
"""

import errno
import fcntl
import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from hermes_core.config import Scope
from hermes_core.policy.audit_path import audit_path, require_lasting
from hermes_core.policy.credentials import without_assigned_credentials
from hermes_core.sessions.stored.storage import private_directory
from hermes_sdk import CommandEvent, ConfigError, _forks

VERSION = 1
_END_UNKNOWN = "Its end is unknown, because the process that ran it died. It may have run."


class Pending(NamedTuple):
    path: Path
    descriptor: int


class AuditLog:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._path = scope, audit_path(scope)
        self._pending = scope.home / "terminal" / "audit"
        self._owed: list[tuple[bytes, Pending | None]] = []
        """Lines that the log had no room for."""
        with self._required():
            private_directory(self._path.parent)
            self._append(b"")
            if not os.access(scope.home, os.W_OK) and scope.home.exists():
                self._pending = self._path.with_name(f".{self._path.name}.{os.getuid()}")
            for path in sorted(self._pending.glob("*.json")):
                self._recover(path)

    def begin(self, event: CommandEvent, details: Mapping[str, str]) -> Pending:
        """Raises unless the call is on record, and the log can take its line."""
        line = _line(replace(event, error=_END_UNKNOWN), details)
        with self._required():
            self._settle()
            self._append(b"", room=len(line))
            path = (
                private_directory(self._pending)
                / f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{os.urandom(4).hex()}.json"
            )
            draft = path.with_suffix(".new")  # under its name it is always locked or abandoned
            descriptor = _forks.keep_from_children(os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600))
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                _write(descriptor, line)
                draft.rename(path)
            except BaseException:
                _discard(Pending(draft, descriptor))
                raise
        return Pending(path, descriptor)

    def finish(self, event: CommandEvent, details: Mapping[str, str], pending: Pending | None) -> None:
        """If this fails, nothing more begins until the line is written."""
        self._owed.append((_line(event, details), pending))
        with self._required():
            self._settle()

    def _settle(self) -> None:
        with suppress(IndexError):
            while owed := self._owed.pop(0):
                try:
                    self._append(owed[0])
                except (OSError, ConfigError):
                    self._owed.insert(0, owed)
                    raise
                if owed[1]:
                    _discard(owed[1])

    def _recover(self, path: Path) -> None:
        with suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(file.fileno()).st_nlink:
                self._append(file.read())
                path.unlink()

    def _append(self, line: bytes, room: int = 0) -> None:
        """The file is opened anew each time, so that the log can be rotated."""
        require_lasting(self._scope, self._path)
        descriptor = _forks.keep_from_children(
            os.open(self._path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
        )
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                return _write(descriptor, line)
            disk = os.fstatvfs(descriptor)
            if disk.f_blocks and (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize < room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if line:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                size = os.fstat(descriptor).st_size
                try:
                    _write(descriptor, b"\n" * self._is_torn(size) + line)
                except OSError:
                    with suppress(OSError):  # an append-only file
                        os.ftruncate(descriptor, size)
                    raise
        finally:
            os.close(_forks.forget(descriptor))

    def _is_torn(self, size: int) -> bool:
        with suppress(OSError), self._path.open("rb") as file:  # an administrator may forbid reading
            return size > 0 and os.pread(file.fileno(), 1, size - 1) not in b"\n"
        return False

    @contextmanager
    def _required(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ConfigError(
                f"The audit log {self._path} cannot be written: {error.strerror}.",
                hint="Nothing runs without it. Check audit.path, and the room there and in the profile.",
            ) from None


def _line(event: CommandEvent, details: Mapping[str, str]) -> bytes:
    request = event.request
    entry = {
        "version": VERSION,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "profile": request.profile,
        "session": request.session_id,
        "backend": request.backend,
        "command": without_assigned_credentials(request.command),
        "cwd": request.cwd,
        **{name: value for name, value in vars(event).items() if name != "request"},
        "reasons": [*map(without_assigned_credentials, event.reasons)],
        **details,
    }
    return json.dumps(entry).encode() + b"\n"


def _write(descriptor: int, data: bytes) -> None:
    while data := data[os.write(descriptor, data) :]:
        pass


def _discard(pending: Pending) -> None:
    pending.path.unlink(missing_ok=True)
    os.close(_forks.forget(pending.descriptor))
