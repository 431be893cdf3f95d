"""What one profile tells a provider: its settings, its credentials and where to keep state."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def _default_home() -> Path:
    return Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()


@dataclass(frozen=True, kw_only=True)
class ProviderScope:
    """The defaults describe a provider that is used without the core, as in its own tests."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """The plugin's own settings, checked against its `config_schema`, defaults included."""

    terminal: Mapping[str, Any] = field(default_factory=dict)
    """The resolved `terminal` section."""

    pinned: frozenset[str] = frozenset()
    """Dotted keys that the administrator set, such as `terminal.docker_network`."""

    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    """The environment for every process that the provider starts on the host. It holds no credentials."""

    home: Path = field(default_factory=_default_home)
    """The profile's directory."""

    launch_dir: Path = field(default_factory=Path)
    """The host directory that the user works in."""

    secret: Callable[[str], str | None] = field(default=os.environ.get, repr=False)
    """Looks up a credential, or any other variable, for this profile."""

    notify: Callable[[str], None] = field(default=logging.getLogger("hermes").warning, repr=False)
    """Tells the user something they should know: progress, or a limit that is not enforced."""

    def state_dir(self, backend: str) -> Path:
        """A private host directory for what a backend keeps between processes, created on demand."""
        path = self.home / "terminal" / "backends" / backend
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path
