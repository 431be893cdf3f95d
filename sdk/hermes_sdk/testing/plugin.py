"""The plugin that a provider comes from: its manifest and its installed distribution."""

import re
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from hermes_sdk.errors import PluginError
from hermes_sdk.manifest import MANIFEST_NAMES, Manifest
from hermes_sdk.provider import TerminalEnvironmentProvider
from hermes_sdk.testing.failures import Skip

NATIVE_GROUP = "hermes_terminal.plugins"
AGENT_GROUP = "hermes_agent.plugins"


@dataclass(frozen=True)
class Plugin:
    module: str
    """The module that defines the provider."""
    manifest_path: Path | None = None

    @classmethod
    def of(cls, provider: TerminalEnvironmentProvider) -> "Plugin":
        """Base classes count too, since a test may subclass the provider to point it at a stand-in."""
        kind = type(getattr(provider, "__wrapped__", provider))
        for owner in kind.__mro__:
            plugin = cls(owner.__module__, _manifest_above(owner.__module__))
            if plugin.manifest_path or plugin.built_in:
                return plugin
        return cls(kind.__module__)

    @property
    def built_in(self) -> bool:
        return self.module.startswith("hermes_core.backends.")

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @cached_property
    def manifest(self) -> Manifest:
        if self.manifest_path is None:
            raise Skip("This is a built-in backend." if self.built_in else "The backend has no plugin.yaml.")
        return Manifest.read(self.manifest_path)

    @cached_property
    def distribution(self) -> metadata.Distribution:
        """The installed distribution that has an entry point into this package, or that is named after it."""
        if self.built_in:
            raise Skip("This is a built-in backend.")
        for group in (NATIVE_GROUP, AGENT_GROUP):
            for point in metadata.entry_points(group=group):
                if point.dist and re.split(r"[.:\s]", point.value)[0] == self.package:
                    return point.dist
        try:
            return metadata.distribution(self.package)
        except metadata.PackageNotFoundError:
            raise Skip("The backend is not part of an installed distribution.") from None

    def default_settings(self) -> dict[str, Any]:
        try:
            schema = self.manifest.config_schema
        except (Skip, PluginError):  # The manifest checks report these.
            return {}
        return {key: spec.default for key, spec in schema.items() if spec.type != "secret"}


def _manifest_above(module: str) -> Path | None:
    """Looks in the module's package, and then in the packages around it."""
    file = getattr(sys.modules.get(module), "__file__", None)
    for directory in Path(file).parents if file else ():
        if not (directory / "__init__.py").exists():
            break
        for name in MANIFEST_NAMES:
            if (directory / name).exists():
                return directory / name
    return None
