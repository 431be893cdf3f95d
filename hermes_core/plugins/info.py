"""What `plugins list`, `plugins show` and doctor say about a plugin."""

from typing import Any, Literal, NamedTuple

from hermes_core.plugins.candidate import Candidate
from hermes_sdk.manifest import Manifest

Status = Literal["enabled", "not enabled", "disabled", "ignored", "failed"]


class PluginInfo(NamedTuple):
    name: str
    source: str
    status: Status
    """`ignored` is a plugin for some other part of Hermes Agent."""
    error: str | None
    version: str
    backends: tuple[str, ...]
    manifest: Manifest
    location: str
    distribution: str
    """The name that pip knows it by. Empty for a directory."""
    candidate: Candidate
    hooks: tuple[str, ...] = ()
    secret_keys: frozenset[str] = frozenset()
    unhosted: tuple[str, ...] = ()
    """What it registered or imported that only Hermes Agent provides."""
    notes: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        fields = {
            name: value for name, value in self._asdict().items() if name not in ("manifest", "candidate")
        }
        return fields | {"description": self.manifest.description, "secret_keys": sorted(self.secret_keys)}
