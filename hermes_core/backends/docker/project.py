"""Which directory of the host is mounted at /workspace."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from hermes_core.backends.engine.paths import host_path
from hermes_sdk import ProviderScope

WORKSPACE = "/workspace"
_STANDARD = "/ /bin /dev /etc /home /media /mnt /opt /proc /root /run /srv /sys /tmp /usr /var /var/tmp"


def is_standard(directory: Path, scope: ProviderScope) -> bool:
    """The user's home, or a directory that every system has. Neither is a project."""
    known = [host_path("~", scope), *map(Path, _STANDARD.split())]
    return os.path.realpath(directory) in map(os.path.realpath, known)


def named_project(cwd: str, scope: ProviderScope, volumes: Iterable[str]) -> Path | None:
    """The project on the host that `terminal.cwd` names. None if it means a place in the container."""
    if not cwd.startswith(("/", "~/")):
        return None
    directory = host_path(cwd, scope)
    if not os.path.isdir(directory) or is_standard(directory, scope):
        return None
    if directory.is_relative_to(WORKSPACE) and os.path.isdir(
        scope.launch_dir / directory.relative_to(WORKSPACE)
    ):
        return None
    for source, target, *_ in (volume.split(":") for volume in volumes if ":" in volume):
        if target and directory.is_relative_to(target) and source != posixpath.normpath(target):
            return None
    return directory.resolve()
