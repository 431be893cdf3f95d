"""The private, versioned JSON files that sessions keep below `$HERMES_HOME/terminal`."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_core.config import Scope
from hermes_core.policy.identity import profile_identity
from hermes_sdk import FileError
from hermes_sdk._atomic import new_file

VERSION = 1


def private_directory(path: Path) -> Path:
    if not path.is_dir():
        private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def read_record(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise FileError(f"{path} cannot be read: {error}", hint="Repair the file, or delete it.") from None
    if not isinstance(record, dict) or record.get("version") != VERSION:
        raise FileError(
            f"{path} is not of format version {VERSION}.", hint="Upgrade hermes-terminal, or delete the file."
        )
    return record


def write_record(path: Path, record: dict[str, Any], *, replace: bool = True) -> None:
    """Atomic, with mode 0600. Without `replace`, the first writer wins."""
    try:
        private_directory(path.parent)
        with new_file(path, overwrite=replace) as file:
            file.write(json.dumps({"version": VERSION, **record}).encode())
    except OSError as error:
        raise FileError(
            f"{path} cannot be written: {error.strerror}.",
            hint="Check the free space and the directory's owner.",
        ) from None


def identity_of(scope: Scope) -> str:
    """Holds a random part, since two machines can have the same name, user and home."""
    path = scope.root / "terminal" / "installation.json"
    if not (record := read_record(path)):
        with suppress(FileError):  # a read-only home still runs commands
            write_record(path, {"id": os.urandom(16).hex()}, replace=False)
        record = read_record(path) or {"id": os.uname().nodename}
    return profile_identity(record["id"], os.getuid(), os.path.realpath(scope.home))
