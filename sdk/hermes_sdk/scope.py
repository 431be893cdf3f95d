"""What one profile tells a provider: its settings, its credentials and where to keep state."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

__all__ = ["ProviderScope"]


def _default_home() -> Path:
    return Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()


@dataclass(frozen=True, kw_only=True)
class ProviderScope:
    """The defaults describe a provider that is used without the core, as in its own tests.

    Args:
        settings: The plugin's own settings, checked against its `config_schema`, defaults included.
        terminal: The resolved `terminal` section.
        pinned: Dotted keys that the administrator set, such as `terminal.docker_network`.
        environ: The environment for every process that the provider starts on the host. It holds no
            credentials.
        home: The profile's directory.
        launch_dir: The host directory that the user works in.
        secret: Looks up a credential, or any other variable, for this profile.
        notify: Tells the user something they should know: progress, or a limit that is not enforced.
    """

    settings: Mapping[str, Any] = field(default_factory=dict)
    terminal: Mapping[str, Any] = field(default_factory=dict)
    pinned: frozenset[str] = frozenset()
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    home: Path = field(default_factory=_default_home)
    launch_dir: Path = field(default_factory=Path)
    secret: Callable[[str], str | None] = field(default=os.environ.get, repr=False)
    notify: Callable[[str], None] = field(default=logging.getLogger("hermes").warning, repr=False)

    @property
    def offline(self) -> bool:
        """Whether sandboxes must have no network but their own loopback. See `Capability.NO_NETWORK`."""
        return self.terminal.get("network") not in (None, "default")

    def state_dir(self, backend: str) -> Path:
        """A private host directory for what a backend keeps between processes, created on demand.

        Args:
            backend: The backend's name. Each name has its own directory in the profile.
        """
        path = self.home / "terminal" / "backends" / backend
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path
