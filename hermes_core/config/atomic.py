"""Edits settings files under a lock, all or none, and keeps their encoding, mode and owner."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from hermes_core.config.textfile import read_file, settings_text
from hermes_sdk import ConfigError
from hermes_sdk._atomic import new_file
from hermes_sdk._text import TextFile

LOCK_SECONDS = 60


def rewrite(edits: Mapping[Path, Callable[[str], str]]) -> bool:
    """Applies each edit to its file's current text. No file is replaced until all are on the disk."""
    try:
        with ExitStack() as stack:
            targets = {path: Path(os.path.realpath(path)) for path in edits}  # a link stays a link
            for path, target in sorted(targets.items(), key=lambda pair: pair[1]):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = target.with_name(f".{target.name.lstrip('.')}.lock")
                stack.enter_context(FileLock(lock, timeout=LOCK_SECONDS))
                _hand_over(lock, like=target)
            drafts = {}
            for path, edit in edits.items():
                if (data := _edited(path, edit)) is not None:
                    draft = drafts[path] = stack.enter_context(ExitStack())
                    _fill(draft.enter_context(new_file(targets[path], locked=True)), data, like=targets[path])
            for path in drafts:
                drafts[path].close()  # replaces the file
            return bool(drafts)
    except Timeout as error:
        raise ConfigError(
            f"{path} is locked by another process.", hint="Try again when it is done."
        ) from error
    except OSError as error:
        raise ConfigError(
            f"{path} could not be written: {error.strerror}. It is unchanged.",
            hint="Check the free space, and the owner and mode of the file and of its directory.",
        ) from error


def _hand_over(path: Path, like: Path) -> None:
    """After `sudo hermes config set`, the user must still be able to read and lock their own file."""
    owner = (like if like.exists() else like.parent).stat()
    with suppress(PermissionError):  # only root may give a file away
        os.lchown(path, owner.st_uid, owner.st_gid)


def _edited(path: Path, edit: Callable[[str], str]) -> bytes | None:
    file = read_file(path) or TextFile()
    text = edit(file.text)
    if text == file.text:
        return None
    with suppress(UnicodeError):
        if settings_text(data := file.encode(text), path).text == text:
            return data
    if not file.is_unicode:
        raise ConfigError(f"{path} is not in UTF-8, and cannot hold that value.", hint="Save it as UTF-8.")
    raise ConfigError(f"The value for {path} is not valid text.", hint="Give it in UTF-8.")


def _fill(file: IO[bytes], data: bytes, like: Path) -> None:
    _hand_over(Path(file.name), like)
    if like.exists():
        if not (like.is_file() and os.access(like, os.W_OK)):
            raise PermissionError(0, "it is read-only")
        os.fchmod(file.fileno(), stat.S_IMODE(like.stat().st_mode))
    file.write(data)
    file.flush()
    os.fsync(file.fileno())
