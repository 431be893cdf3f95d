"""Host paths and sandbox paths, kept apart."""

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from hermes_sdk import Traits

_HOST_LOOKING = re.compile(r"/(?:home|Users)/|[A-Za-z]:[\\/]|\\\\")


def runs_on_host(traits: Traits) -> bool:
    return not (traits.is_remote or traits.is_container)


def own_directory(default_cwd: object) -> str:
    """Where a sandbox starts. A value that is not `.`, absolute or below `~` is ignored."""
    if default_cwd == ".":
        return "."
    valid = isinstance(default_cwd, str) and f"{default_cwd}/".startswith(("/", "~/"))
    return str(default_cwd) if valid and default_cwd else "/root"


def through_mounts(wanted: str, mounted: object) -> str:
    """The sandbox's path for a directory of the host that it has mounted. Any other stays as it is."""
    for source, target in mounted.items() if isinstance(mounted, Mapping) and wanted else ():
        if PurePosixPath(wanted).is_relative_to(source):
            return str(PurePosixPath(target, PurePosixPath(wanted).relative_to(source)))
    return wanted


def starting_directory(wanted: str, traits: Traits, own: str, launch_dir: Path, host_home: str) -> str | None:
    """None when `wanted` looks like a place on the host. Only the container can tell whether it has one."""
    if runs_on_host(traits):
        if f"{wanted}/".startswith("~/"):
            wanted = host_home + wanted[1:]
        return os.path.normpath(launch_dir / wanted)
    if traits.is_container and not _is_below(wanted, own):
        in_host_home = host_home not in ("", "/", "/root") and _is_below(wanted, host_home)
        if in_host_home or _HOST_LOOKING.match(wanted):
            return None
    if f"{wanted}/".startswith(("/", "~/")) and wanted:
        return wanted
    return posixpath.join(own, wanted).rstrip("/") or "/"


def cache_directory(traits: Traits) -> str | None:
    return posixpath.join(traits.cache_path_base, "cache") if traits.cache_path_base else None


def cache_path(host_path: str | os.PathLike[str], host_cache: Path, traits: Traits) -> str:
    """Where a file of the cache lies in the sandbox. Any other path stays as it is."""
    if directory := cache_directory(traits):
        path, cache = Path(host_path).resolve(), host_cache.resolve()
        if path.is_relative_to(cache):
            return str(PurePosixPath(directory, path.relative_to(cache)))
    return os.fspath(host_path)


def _is_below(path: str, directory: str) -> bool:
    return f"{path}/".startswith(f"{directory.rstrip('/')}/")
