"""Finds the plugins below a profile's `plugins` directory."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from hermes_core.plugins.candidate import Candidate, Source, manifest_of, read_manifest
from hermes_core.plugins.index import Index


def directory_plugins(root: str, index: Index) -> Iterator[Candidate]:
    """`NAME/plugin.yaml` is known by its manifest's name, and `CATEGORY/NAME/plugin.yaml` by that path."""
    for name, directory in _children(root):
        if found := _manifest(directory, index):
            yield _candidate(directory, found)
            continue
        for inner, nested in _children(directory):
            if found := _manifest(nested, index):
                yield _candidate(nested, found, key=f"{name}/{inner}")


def _children(directory: str) -> list[tuple[str, str]]:
    try:
        with os.scandir(directory) as entries:
            return sorted(
                (e.name, e.path) for e in entries if not e.name.startswith((".", "__")) and e.is_dir()
            )
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _manifest(directory: str, index: Index) -> Any:
    return index.get(f"directory:{directory}", partial(read_manifest, directory))


def _candidate(directory: str, found: dict[str, Any], key: str = "") -> Candidate:
    manifest = manifest_of(found.get("raw", {}), os.path.basename(directory), directory)
    error = found.get("error", "")
    if not error and not os.path.isfile(os.path.join(directory, "__init__.py")):
        error = f"{directory} has a plugin.yaml but no __init__.py."
    return Candidate(
        name=key or manifest.name, source=Source.DIRECTORY, manifest=manifest, location=directory, error=error
    )
