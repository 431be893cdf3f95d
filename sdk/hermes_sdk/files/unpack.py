"""Unpacks an archive that a sandbox made. Nothing in it is trusted.

Every path is walked from the target's descriptor without following links, so neither the archive nor a link
that was already in the target can lead a write outside.
"""

import os
import shutil
import stat
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from hermes_sdk._atomic import new_file, replacing
from hermes_sdk.errors import FileError

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY


def unpack(source: IO[bytes], target: Path, *, without: str = "") -> list[str]:
    """Returns the names left out: special files, and links that lead outside `target`.

    `without` names the directory that holds the archive, which may lie in the tree itself.
    """
    skipped = []
    with tarfile.open(fileobj=source, mode="r:") as archive:
        members = [(member, _parts(member.name)) for member in archive]  # all checked before any is written
        top = next((member.mode for member, parts in members if not parts), 0o777)
        target.mkdir(mode=top & 0o777 | 0o700, parents=True, exist_ok=True)
        for member, parts in members:
            if parts and without not in parts and not _extract(archive, member, parts, target):
                skipped.append("/".join(parts))
    return skipped


def _parts(name: str) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise FileError(
            f"The sandbox sent {name!r}, which lies outside the target directory.",
            hint="Its tar program cannot be trusted. Copy single files instead.",
        )
    return parts


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, parts: list[str], target: Path) -> bool:
    name = Path(parts[-1])
    with _opened(target, parts[:-1]) as parent:
        if member.isdir():
            os.close(_enter(parent, parts[-1], member.mode & 0o777 | 0o700))
        elif member.issym() and _stays_inside(member.linkname, depth=len(parts) - 1):
            with replacing(name, dir_fd=parent) as temporary:
                os.symlink(member.linkname, temporary, dir_fd=parent)
        elif member.isreg() and (content := archive.extractfile(member)):
            with new_file(name, dir_fd=parent) as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fchmod(file.fileno(), member.mode & 0o777)
                os.utime(file.fileno(), (member.mtime, member.mtime))
        elif member.islnk() and (original := _parts(member.linkname)):
            return _hard_link(target, original, parent, name)
        else:
            return False
    return True


def _hard_link(target: Path, original: list[str], parent: int, name: Path) -> bool:
    with _opened(target, original[:-1]) as home:
        if not stat.S_ISREG(os.stat(original[-1], dir_fd=home, follow_symlinks=False).st_mode):
            return False
        with replacing(name, dir_fd=parent) as temporary:
            os.link(original[-1], temporary, src_dir_fd=home, dst_dir_fd=parent)
    return True


def _stays_inside(link: str, depth: int) -> bool:
    """A `..` after another name is refused, because that name may itself be a link."""
    parts = [part for part in link.split("/") if part not in ("", ".")]
    ups = parts.count("..")
    return not link.startswith("/") and ups <= depth and ".." not in parts[ups:]


@contextmanager
def _opened(target: Path, parts: Sequence[str]) -> Iterator[int]:
    directory = os.open(target, _DIRECTORY)
    try:
        for part in parts:
            directory, above = _enter(directory, part, 0o777), directory
            os.close(above)
        yield directory
    finally:
        os.close(directory)


def _enter(parent: int, name: str, mode: int) -> int:
    with suppress(FileExistsError):
        os.mkdir(name, mode, dir_fd=parent)
    if not stat.S_ISDIR(os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode):
        raise FileError(
            f"{name!r} is a directory in the sandbox, but a file or a link in the target.",
            hint="Move it away, or download into an empty directory.",
        )
    return os.open(name, _DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def new_file_at(path: Path) -> AbstractContextManager[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return new_file(path)
