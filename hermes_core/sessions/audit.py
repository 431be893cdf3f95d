"""The audit log: one JSON line for each command or refusal, written by a hook like any plugin's."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from hermes_core.config import Scope
from hermes_core.sessions.storage import private_directory
from hermes_sdk import CommandEvent, ConfigError, hookimpl

VERSION = 1


class AuditLog:
    def __init__(self, scope: Scope) -> None:
        self._path = scope.home / Path(scope.get("audit.path") or "logs/audit.jsonl").expanduser()
        try:
            private_directory(self._path.parent)
            self._append(b"")
        except OSError as error:
            raise ConfigError(
                f"The audit log {self._path} cannot be written: {error.strerror}.",
                hint="Commands do not run without it. Check audit.path and its directory.",
            ) from None

    @hookimpl
    def hermes_command_finished(self, event: CommandEvent) -> None:
        request = event.request
        entry = {
            "version": VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "profile": request.profile,
            "session": request.session_id,
            "backend": request.backend,
            "command": request.command,
            "cwd": request.cwd,
            **{name: value for name, value in vars(event).items() if name != "request"},
        }
        self._append(json.dumps(entry).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        """One write on a file opened anew, so that lines never mix and the log can be rotated."""
        with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(line)
