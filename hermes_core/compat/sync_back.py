"""Applies an archive of a sandbox's files to the host. Nothing in the archive is trusted."""

import hashlib
import logging
import os
import posixpath
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from hermes_core.compat.host import current_host
from hermes_sdk._atomic import new_file

MAX_BYTES = 2 * 1024**3


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def apply_archive(
    archive: Path, hosts: Mapping[str, Path], pushed: dict[str, str], credentials: Collection[str]
) -> None:
    """`hosts` and `pushed` give, for each path in the sandbox, the host's file and its digest at upload."""
    folders = _writable_folders(hosts, credentials)
    with tarfile.open(archive) as tar, tempfile.TemporaryDirectory(prefix="hermes-sync-") as directory:
        members = [member for member in tar if member.isfile()]
        if sum(member.size for member in members) > MAX_BYTES:
            raise ValueError("they are larger than 2 GiB")
        staged = Path(directory, "file")
        for member in members:
            remote = posixpath.normpath("/" + member.name.lstrip("/"))
            target = hosts.get(remote) or _new_file(remote, folders)
            if (
                target is None
                or str(target.resolve()) in credentials
                or not (data := tar.extractfile(member))
            ):
                continue
            with staged.open("wb") as file:
                shutil.copyfileobj(data, file)
            theirs, ours = digest(staged), digest(target) if target.exists() else None
            if theirs in (pushed.get(remote), ours):
                continue
            if ours != pushed.get(remote):
                logging.getLogger("hermes").warning(
                    "%s changed on both sides; the host's version stays.", target
                )
                continue
            _replace(target, staged)
            pushed[remote] = theirs


def _writable_folders(hosts: Mapping[str, Path], credentials: Collection[str]) -> dict[PurePosixPath, Path]:
    """New files may appear only in and below the folders that were sent, and never among settings."""
    scope = current_host().scope
    closed = {
        scope.home.resolve(),
        *scope.home.resolve().parents,
        *(Path(path).parent for path in credentials),
    }
    folders = {PurePosixPath(remote).parent: host.parent.resolve() for remote, host in hosts.items()}
    skills = (scope.home / "skills").resolve()
    for remote, host in list(folders.items()):
        if (
            host != skills
            and host.is_relative_to(skills)
            and len(remote.parents) >= (depth := len(host.relative_to(skills).parts))
        ):
            folders[remote.parents[depth - 1]] = skills  # so that a skill written in the sandbox comes home
    return {remote: host for remote, host in folders.items() if host not in closed}


def _new_file(remote: str, folders: Mapping[PurePosixPath, Path]) -> Path | None:
    path = PurePosixPath(remote)
    for parent in path.parents:
        if folder := folders.get(parent):
            target = folder / path.relative_to(parent)
            return target if target.resolve().is_relative_to(folder) else None
    return None


def _replace(target: Path, source: Path) -> None:
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as data, new_file(target, mode=0o666) as file:
        if target.exists():
            os.fchmod(file.fileno(), target.stat().st_mode & 0o7777)
        shutil.copyfileobj(data, file)
