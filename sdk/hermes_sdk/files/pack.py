"""Host files into a sandbox directory, as one batch: a shell plan followed by a tar archive."""

import os
import posixpath
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.files.send import Sender

# The plan makes the directories. Were they in the archive, tar would reset the mode of those that exist.
# Busybox's tar ignores -p unless it runs as root, hence the umask.
_UNPACK = """
[ ! -e "$path" ] || [ -d "$path" ] || fail "it is not a directory"
[ -d "$path" ] || mkdir -p -m "$mode" "$path" || exit
cd "$path" || exit
directory() { [ -d "$2" ] || mkdir -m "$1" "$2" || exit; }
head -c "$plan_size" <"$scratch/data" >"$scratch/plan" && . "$scratch/plan" || exit
[ "$members" = 0 ] || tail -c "+$((plan_size + 1))" <"$scratch/data" | (umask 0 && tar -xpof -)
"""


def plan_word(name: str) -> bytes:
    """A relative name, quoted for a script that travels as bytes."""
    return b"'./" + os.fsencode(name).replace(b"'", b"'\\''") + b"'"


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below `root` by its relative name, parents first. Links are not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                yield prefix + entry.name, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")


def send_tree(
    environment: ShellEnvironment,
    action: str,
    root: Path,
    path: str,
    entries: Iterable[tuple[str, os.stat_result]],
    *,
    first: bytes = b"",
    progress: Callable[[int, int], None] | None = None,
    user: str | None = None,
) -> list[str]:
    """Runs the shell text `first` in `path`, then adds the entries. Returns the names of special files."""
    plan, members, skipped = [first], [], []
    for name, status in entries:
        if stat.S_ISDIR(status.st_mode):
            plan.append(b"directory %o %s" % (_directory_mode(status), plan_word(name)))
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            members.append((name, status))
        else:
            skipped.append(name)
    for parent in sorted({posixpath.dirname(name) for name, _ in members}):
        plan.append(b"[ -d %b ] || mkdir -p %b || exit" % ((plan_word(parent),) * 2))
    with tempfile.TemporaryFile() as batch:
        plan_size = batch.write(b"\n".join([*plan, b":\n"]))
        with tarfile.open(fileobj=batch, mode="w|", format=tarfile.GNU_FORMAT) as archive:
            for name, status in members:
                _add(archive, root, name, status)
        total = batch.tell()
        batch.seek(0)
        sender = Sender(environment, action, progress, total, user)
        mode = f"{_directory_mode(root.stat()):o}" if root.exists() else "700"
        sender.process(batch, _UNPACK, path=path, mode=mode, plan_size=plan_size, members=len(members))
    return skipped


def _directory_mode(status: os.stat_result) -> int:
    return status.st_mode & 0o777 | 0o700


def _add(archive: tarfile.TarFile, root: Path, name: str, status: os.stat_result) -> None:
    member = tarfile.TarInfo(f"./{name}")
    member.mode, member.mtime = status.st_mode & 0o777, max(0, int(status.st_mtime))
    if stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, os.readlink(root / name)
        archive.addfile(member)
        return
    with open(root / name, "rb") as file:
        member.size = os.fstat(file.fileno()).st_size
        archive.addfile(member, file)
