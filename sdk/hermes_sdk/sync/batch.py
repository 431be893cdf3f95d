"""Sends one round of changes: a step that asks what the sandbox has, and a step that brings the rest."""

import io
import os
import stat
from contextlib import suppress
from pathlib import Path

from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.errors import FileError
from hermes_sdk.files import Files
from hermes_sdk.files.checksum import DEFINE_CHECKSUM, Checksum
from hermes_sdk.files.pack import plan_word, send_tree
from hermes_sdk.files.remote import path_word
from hermes_sdk.files.send import Sender
from hermes_sdk.sync.watcher import Listing

_NAMES_PER_CALL = 100
_ATTEMPTS = 3
_COMPARE = """
directory() { [ ! -d "$1" ] || printf 'directory %s\\n' "$1"; }
cd "$path" 2>/dev/null && . "$scratch/data" 2>/dev/null
exit 0
"""


def send_changes(
    target: Files | ShellEnvironment,
    root: Path,
    sandbox_dir: str,
    listing: Listing,
    changed: list[str],
    removed: list[str],
) -> None:
    environment = target.environment if isinstance(target, Files) else target
    action, path = f"sync {root} to {sandbox_dir}", path_word(sandbox_dir)
    present = _already_there(Sender(environment, action), root, path, listing, changed) if changed else set()
    # Children go first. A directory that holds files of the sandbox's own stays.
    removals = b"".join(
        b"if [ -d %s ]; then rmdir %s 2>/dev/null; else rm -f %s; fi\n" % ((plan_word(name),) * 3)
        for name in reversed(removed)
    )
    for attempts_left in reversed(range(_ATTEMPTS)):
        names = [name for name in changed if name not in present and os.access(root / name, os.R_OK)]
        try:
            if names or removals:
                entries = [(name, listing[name].status) for name in names]
                send_tree(environment, action, root, path, entries, first=removals)
            return
        except FileError:
            raise
        except OSError as error:  # usually a file that vanished or shrank while it was being packed
            if not attempts_left:
                raise FileError(f"Cannot {action}: {error}", hint="Check that directory.") from error


def _already_there(sender: Sender, root: Path, path: str, listing: Listing, names: list[str]) -> set[str]:
    """A resumed sandbox has most of it, and one that mounts the directory has it all."""
    directories = {name for name in names if stat.S_ISDIR(listing[name].status.st_mode)}
    files = [plan_word(name) for name in names if name not in directories]
    lines = [b"directory " + plan_word(name) for name in directories]
    lines += [
        b" ".join([b"checksum", *files[i : i + _NAMES_PER_CALL]])
        for i in range(0, len(files), _NAMES_PER_CALL)
    ]
    answer = sender.process(io.BytesIO(b"\n".join(lines)), DEFINE_CHECKSUM + _COMPARE, path=path)
    found = {
        os.fsdecode(name): fact for fact, _, name in (line.partition(b" ./") for line in answer.split(b"\n"))
    }
    return {name for name in names if name in found and _agrees(found[name], root / name)}


def _agrees(fact: bytes, path: Path) -> bool:
    if fact == b"directory":
        return path.is_dir()
    checksum = Checksum()
    with suppress(FileNotFoundError, PermissionError, IsADirectoryError), path.open("rb") as file:
        while data := file.read(1 << 20):
            checksum.update(data)
        return checksum.matches(fact)
    return False
