"""A plugin as the disk describes it, before any of its code has run."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from hermes_core.plugins.index import Reading
from hermes_sdk import PluginError
from hermes_sdk.manifest import MANIFEST_NAMES, Manifest


class Source(StrEnum):
    """In order of precedence, for a plugin that is found twice."""

    NATIVE = "pip"
    DIRECTORY = "directory"
    AGENT = "pip (hermes_agent.plugins)"


class Candidate(NamedTuple):
    name: str
    source: Source
    manifest: Manifest
    target: str = ""
    """An entry point's `module` or `module:attribute`."""
    location: str = ""
    """The package's directory, or the module's file."""
    distribution: str = ""
    packages: tuple[str, ...] = ()
    """The distribution's top-level modules."""
    version: str = ""
    """The distribution's, for a manifest that gives none."""
    error: str = ""

    @property
    def names(self) -> set[str]:
        """What `plugins.enabled` and `plugins.disabled` may call it."""
        return {self.name, self.manifest.name}

    @property
    def is_described(self) -> bool:
        """The manifest says all that is needed until one of the plugin's backends or hooks is used."""
        manifest = self.manifest
        declares = manifest.strip_env_keys is not None and bool(manifest.backends or manifest.hooks)
        return self.source is Source.NATIVE and declares and not self.error


def read_manifest(directory: str) -> Reading:
    """The value has `raw` or `error`, or neither where the directory has no manifest."""
    sources = []
    for name in MANIFEST_NAMES:
        sources.append(path := os.path.join(directory, name))
        if os.path.lexists(path):
            try:
                return Reading({"raw": Manifest.read(Path(path)).raw}, sources)
            except PluginError as error:
                return Reading({"error": error.message}, sources if os.access(path, os.R_OK) else None)
    return Reading({}, sources)


_parsed: dict[tuple[str, str], tuple[Any, Manifest]] = {}


def manifest_of(raw: Any, name: str, location: str) -> Manifest:
    """Parses once for each reading, since a new session looks at every plugin."""
    known = _parsed.get((name, location))
    if known is None or known[0] is not raw:
        known = _parsed[name, location] = (raw, Manifest.of(raw, name))
    return known[1]
