"""Changes files under a lock, so that no reader, crash or full disk ever meets half of one."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hermes_core.config.textfile import TextFile, decode, read_file
from hermes_sdk import ConfigError

LOCK_SECONDS = 60


def rewrite(edits: Mapping[Path, Callable[[str], str]]) -> bool:
    """Applies each edit to its file's current text. No file is replaced until all are on the disk."""
    try:
        with ExitStack() as stack:
            targets = {path: Path(os.path.realpath(path)) for path in edits}  # a link stays a link
            for path, target in sorted(targets.items(), key=lambda pair: pair[1]):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(FileLock(_beside(target, "lock"), timeout=LOCK_SECONDS))
                _hand_over(_beside(target, "lock"), like=target)
            drafts = {}
            for path, edit in edits.items():
                if (data := _edited(path, edit)) is not None:
                    # The lock makes one name enough, and the next write clears what a killed one left.
                    draft = drafts[path] = _beside(targets[path], "new")
                    stack.callback(draft.unlink, missing_ok=True)
                    _write(draft, data, like=targets[path])
            for path, draft in drafts.items():
                os.replace(draft, targets[path])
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


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name.lstrip('.')}.{suffix}")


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
    if file.encoding == "latin-1" and not text.isascii():
        problem = ConfigError(
            f"{path} is not in UTF-8, and cannot hold that value.", hint="Save it as UTF-8."
        )
    else:
        problem = ConfigError(f"The value for {path} is not valid text.", hint="Give it in UTF-8.")
    try:
        data = file.encode(text)
    except UnicodeError as error:
        raise problem from error
    if decode(data, path).text != text:
        raise problem
    return data


def _write(draft: Path, data: bytes, like: Path) -> None:
    old = like.stat() if like.exists() else None
    if old and not (stat.S_ISREG(old.st_mode) and os.access(like, os.W_OK)):
        raise PermissionError(0, "it is read-only")
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        _hand_over(draft, like)
        if old:
            os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
