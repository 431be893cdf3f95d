"""Builds a provider's scope from Hermes Agent's settings, for the profile that the agent is serving."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from hermes_sdk.errors import ConfigError
from hermes_sdk.manifest import Manifest
from hermes_sdk.scope import ProviderScope


class AgentSettings:
    def __init__(self, ctx: Any, manifest: Manifest) -> None:
        self._ctx = ctx
        self.manifest = manifest

    def for_flags(self) -> ProviderScope:
        """The agent reads flags several times a command, and most flags use no setting."""
        return ProviderScope(
            settings=_OnDemand(self._settings),
            terminal=_OnDemand(_terminal),
            environ=_OnDemand(lambda: self._environ(frozenset())),
            home=_home(),
            secret=_secret,
        )

    def complete(self, secret_keys: frozenset[str]) -> ProviderScope:
        """Raises ConfigError for a bad setting."""
        return ProviderScope(
            settings=self._settings(),
            terminal=_terminal(),
            pinned=frozenset(import_module("hermes_cli.managed_scope").managed_config_keys()),
            environ=self._environ(secret_keys),
            home=_home(),
            launch_dir=Path.cwd(),
            secret=_secret,
        )

    def _settings(self) -> dict[str, Any]:
        settings = {}
        for key, spec in self.manifest.config_schema.items():
            if spec.type == "secret":
                continue
            value = self._ctx.get_config(key)
            try:
                settings[key] = spec.check(spec.default if value is None else value)
            except ValueError as error:
                setting = f"plugins.entries.{self._ctx.plugin_id}.settings.{key}"
                raise ConfigError(
                    f"{setting} {error}.", hint=f"Run: hermes config set {setting} VALUE"
                ) from error
        return settings

    def _environ(self, secret_keys: frozenset[str]) -> dict[str, str]:
        """What the agent gives its own local commands: its model keys are left out too."""
        environ: dict[str, str] = import_module("tools.environments.local").build_subprocess_env(os.environ)
        hidden = secret_keys | self.manifest.secret_keys
        return {name: value for name, value in environ.items() if name not in hidden}


class _OnDemand(Mapping[str, Any]):
    def __init__(self, load: Callable[[], Mapping[str, Any]]) -> None:
        self._load = load

    @cached_property
    def _values(self) -> Mapping[str, Any]:
        return self._load()

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _terminal() -> dict[str, Any]:
    return dict(import_module("hermes_cli.config").load_config_readonly().get("terminal") or {})


def _home() -> Path:
    return Path(import_module("hermes_constants").get_hermes_home())


def _secret(name: str) -> str | None:
    value: str | None = import_module("agent.secret_scope").get_secret(name)
    return value
