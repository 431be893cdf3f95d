"""The directory and exports of a session with an id, kept from one process to the next."""

from collections.abc import Collection
from pathlib import Path
from typing import TypeGuard

from hermes_core.policy.credentials import credentials_among
from hermes_core.policy.identity import digest
from hermes_core.policy.masking import Masker
from hermes_core.sessions.stored.storage import read_record, write_record
from hermes_sdk import FileError
from hermes_sdk.shell.state import ShellState, Variables, is_variable_name


def are_exports(stored: object) -> TypeGuard[dict[str, str | None]]:
    return isinstance(stored, dict) and all(
        is_variable_name(name) and isinstance(value, str | None) for name, value in stored.items()
    )


def without_credentials(exports: Variables, secret_keys: Collection[str], mask: Masker) -> Variables:
    secret = credentials_among(exports).union(secret_keys)
    return {
        name: value
        for name, value in exports.items()
        if name not in secret and (value is None or mask(value) == value)
    }


class StoredState:
    def __init__(self, home: Path, backend: str, session_id: str) -> None:
        self._path = home / "terminal" / "sessions" / f"{digest(backend, session_id, length=32)}.json"
        self._names = {"backend": backend, "session": session_id}
        self._saved: ShellState | None = None
        self._dropped: set[str] = set()

    def load(self) -> ShellState | None:
        if record := read_record(self._path):
            cwd, exports = record.get("cwd"), record.get("exports")
            if not (isinstance(cwd, str) and are_exports(exports)):
                raise FileError(f"{self._path} is damaged.", hint="Delete it to start the session anew.")
            self._saved = ShellState(cwd, exports)
        return self._saved

    def save(self, state: ShellState, secret_keys: Collection[str], mask: Masker) -> list[str]:
        """Leaves out every variable that is a credential, or holds one. Names each of those once."""
        exports = without_credentials(state.exports, secret_keys, mask)
        if (kept := ShellState(state.cwd, exports)) != self._saved:
            write_record(self._path, {**self._names, "cwd": kept.cwd, "exports": exports})
            self._saved = kept
        dropped = state.exports.keys() - exports.keys() - self._dropped
        self._dropped |= dropped
        return sorted(dropped)
