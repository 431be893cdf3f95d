"""Writes beside a file and then renames, so that no reader, crash or full disk ever meets half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def new_file(
    path: Path, *, mode: int = 0o600, dir_fd: int | None = None, locked: bool = False, overwrite: bool = True
) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` when the block ends without an error. See `replacing`."""
    with (
        replacing(path, dir_fd=dir_fd, locked=locked, overwrite=overwrite) as draft,
        open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode, dir_fd=dir_fd)) as file,
    ):
        yield file


@contextmanager
def replacing(
    path: Path, *, dir_fd: int | None = None, locked: bool = False, overwrite: bool = True
) -> Iterator[Path]:
    """A free name beside `path`. What the block creates there takes the place of `path`.

    Args:
        path: What to replace. A link is itself replaced, not followed.
        dir_fd: The directory that `path` is relative to.
        locked: The caller keeps other writers away. One name is then enough for every draft, so each write
            clears what a killed one left.
        overwrite: If False, the first writer wins and later ones change nothing.
    """
    name = f".{path.name.lstrip('.')}.new" if locked else f".hermes-part-{os.urandom(8).hex()}"
    draft = path.parent / name

    def discard() -> None:
        with suppress(OSError):
            os.unlink(draft, dir_fd=dir_fd)

    if locked:
        discard()
    try:
        yield draft
        if overwrite:
            os.replace(draft, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
        else:
            with suppress(FileExistsError):
                os.link(draft, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    finally:
        discard()
