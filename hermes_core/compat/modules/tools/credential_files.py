"""The files of a profile that a sandbox may be given."""

import os
from collections.abc import Iterator
from pathlib import Path

from hermes_core.compat.host import current_host

Mount = dict[str, str]

DEFAULT_BASE = "/root/.hermes"


def get_credential_file_mounts() -> list[Mount]:
    """Those that `terminal.credential_files` lists. Never one outside the profile, nor its own settings."""
    scope = current_host().scope
    home = scope.home.resolve()
    listed = scope.get("terminal.credential_files", [])
    files = [(home / str(name)).resolve() for name in (listed if isinstance(listed, list) else [listed])]
    return [
        _mount(file, file.relative_to(home), DEFAULT_BASE)
        for file in files
        if file.is_file() and file.is_relative_to(home) and file not in (home / ".env", home / "config.yaml")
    ]


def get_skills_directory_mount(container_base: str = DEFAULT_BASE) -> list[Mount]:
    skills = current_host().scope.home / "skills"
    return [_mount(skills, "skills", container_base)] if skills.is_dir() else []


def get_cache_directory_mounts(container_base: str = DEFAULT_BASE) -> list[Mount]:
    cache = current_host().scope.home / "cache"
    directories = (cache / name for name in _SHARED_CACHES)
    return [_mount(path, f"cache/{path.name}", container_base) for path in directories if path.is_dir()]


def iter_skills_files(container_base: str = DEFAULT_BASE) -> list[Mount]:
    return [file for mount in get_skills_directory_mount(container_base) for file in _files(mount)]


def iter_cache_files(container_base: str = DEFAULT_BASE) -> list[Mount]:
    return [file for mount in get_cache_directory_mounts(container_base) for file in _files(mount)]


# Plugins keep locks and tokens elsewhere below cache/, trusting that only these leave the host.
_SHARED_CACHES = (
    "audio",
    "delegation",
    "documents",
    "generated",
    "images",
    "screenshots",
    "spillover",
    "videos",
    "web",
)


def _files(mount: Mount) -> Iterator[Mount]:
    """Links are left out, since one could point at any file of the host."""
    root = Path(mount["host_path"])
    for directory, _, names in os.walk(root):
        for file in (Path(directory, name) for name in sorted(names)):
            if file.is_file() and not file.is_symlink():
                yield _mount(file, file.relative_to(root), mount["container_path"])


def _mount(host_path: Path, relative: Path | str, base: str) -> Mount:
    return {"host_path": str(host_path), "container_path": f"{base.rstrip('/')}/{relative}"}
