"""Who uses a sandbox or a snapshot. Each holds a shared lock, which the kernel frees even after a crash."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hermes_core.policy.identity import digest
from hermes_core.sessions.stored.storage import private_directory, read_record, write_record
from hermes_sdk import FileError, _forks
from hermes_sdk._waiting import lock_file


def recorded_sandboxes(home: Path) -> list[dict[str, Any]]:
    paths = sorted((home / "terminal" / "sandboxes").glob("*/record.json"))
    return [record for path in paths if (record := read_record(path))]


class SharedRecord:
    """Call the other methods inside `alone`, so that nobody starts to use a thing while it is being ended."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._held: int | None = None

    @contextmanager
    def alone(self) -> Iterator[None]:
        while True:
            gate = self._open("gate")
            try:
                lock_file(gate)
                if os.fstat(gate).st_nlink:  # else its last holder removed it
                    try:
                        yield
                    finally:
                        if not (self.directory / "record.json").exists():
                            shutil.rmtree(self.directory, ignore_errors=True)
                    return
            finally:
                _close(gate)

    def hold(self) -> None:
        if self._held is None:
            self._held = self._open("users")
            fcntl.flock(self._held, fcntl.LOCK_SH)

    def leave(self) -> None:
        if self._held is not None:
            _close(self._held)
            self._held = None

    def in_use(self) -> bool:
        users = self._open("users")
        try:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            _close(users)
        return False

    def record(self) -> dict[str, Any] | None:
        return read_record(self.directory / "record.json")

    def write(self, record: dict[str, Any]) -> None:
        write_record(self.directory / "record.json", record)

    def erase(self) -> None:
        (self.directory / "record.json").unlink(missing_ok=True)

    def _open(self, name: str) -> int:
        try:
            while True:
                with suppress(FileNotFoundError):  # removed in between
                    path = private_directory(self.directory) / name
                    return _forks.keep_from_children(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError as error:
            raise FileError(
                f"Nothing can be recorded in {self.directory}: {error.strerror}.",
                hint="HERMES_HOME must be a directory that you can write to.",
            ) from None


class Claim(SharedRecord):
    """The record of one sandbox."""

    def __init__(self, home: Path, backend: str, task_id: str) -> None:
        super().__init__(home / "terminal" / "sandboxes" / digest(backend, task_id))
        self._names = {"backend": backend, "task_id": task_id}

    def join(self, *, persistent: bool, settings: dict[str, Any]) -> None:
        self._record(persistent=persistent, open=True, pid=os.getpid(), settings=settings)
        self.hold()

    def ended(self, *, kept: bool) -> None:
        """The sandbox was cleaned up, and is either kept for later or gone."""
        if kept:
            self._record(persistent=True, open=False, settings=self.settings())
        else:
            self.erase()

    def settings(self) -> dict[str, Any]:
        """Those that its last user chose for itself."""
        return dict((self.record() or {}).get("settings", {}))

    def _record(self, **fields: object) -> None:
        self.write({**self._names, **fields, "time": int(time.time())})


def _close(descriptor: int) -> None:
    """Closing alone would leave the lock with a child that another thread is just starting."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(_forks.forget(descriptor))
