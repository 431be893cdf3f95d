"""The `ctx` that a plugin's `register(ctx)` receives."""

import atexit
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from hermes_core.compat.host import Host, active_host
from hermes_core.compat.provider import hosted
from hermes_core.config import Scope, set_value
from hermes_sdk import TerminalEnvironmentProvider
from hermes_sdk.manifest import Manifest

if TYPE_CHECKING:
    from hermes_core.compat.state import PluginState

_AGENT_SERVICES = {"emit", "subscribe", "spawn_task", "dispatch_tool", "call_mcp", "inject_message"}
_KINDS = {"hook": "agent hook", "command": "slash command", "cli_command": "CLI command"}


class PluginContext:
    hosts_hermes_sdk = True
    """Tells a bundle to use this process's SDK in place of its own copy."""

    def __init__(
        self,
        plugin_id: str,
        manifest: Manifest,
        location: str,
        scope: Scope,
        variables: frozenset[str] | None,
    ) -> None:
        """`variables` are the names in the plugin's source. None marks a native plugin, which needs none."""
        self.plugin_id = plugin_id
        self.profile_name = scope.profile
        self.variables = None if variables is None else variables | _declared_variables(manifest)
        self.providers: list[TerminalEnvironmentProvider] = []
        self.unhosted: list[str] = []
        self.native: object = None
        self._manifest, self._location = manifest, location
        self._own = Host(self, scope, secret_keys=manifest.secret_keys)
        self._on_unload: list[Callable[[], object]] = []

    # For plugins

    def register_terminal_environment_provider(self, provider: TerminalEnvironmentProvider) -> object:
        """The loader checks it afterwards, where the plugin cannot swallow the error."""
        self.providers.append(provider)
        return SimpleNamespace(dispose=partial(self.providers.remove, provider))

    @cached_property
    def manifest(self) -> SimpleNamespace:
        defaults = {
            "author": "",
            "requires_env": [],
            "config_schema": {},
            "provides_tools": [],
            "provides_hooks": [],
        }
        known = {name: getattr(self._manifest, name) for name in ("name", "version", "description", "kind")}
        return SimpleNamespace(
            **{**defaults, **self._manifest.raw, **known, "key": self.plugin_id, "path": self._location}
        )

    @cached_property
    def state(self) -> "PluginState":
        from hermes_core.compat.state import PluginState  # filelock is slow to import

        return PluginState(self.plugin_id, home=self._own.scope.home)

    def get_config(self, key: str, default: Any = None) -> Any:
        """As in Hermes Agent, the defaults of `config_schema` do not apply."""
        entry = self._host.scope.get("plugins.entries", {}).get(self.plugin_id)
        for section in ("settings", "config"):
            value = entry
            for part in (section, *key.split(".")):
                value = value.get(part) if isinstance(value, dict) else None
            if value is not None:
                return value
        return default

    def set_config(self, key: str, value: Any) -> None:
        host = self._host
        set_value(host.scope, f"plugins.entries.{self.plugin_id}.settings.{key}", value)
        host.scope = host.scope.reload()

    def has_plugin(self, plugin_id: str) -> bool:
        enabled, disabled = (self._host.scope.get(f"plugins.{key}", ()) for key in ("enabled", "disabled"))
        return plugin_id in enabled and plugin_id not in disabled

    def has_capability(self, capability: str) -> bool:
        return False

    def on_unload(self, callback: Callable[[], object]) -> None:
        """Runs when the process ends, or at once if the plugin fails to load."""
        if not self._on_unload:
            atexit.register(self.unload)
        self._on_unload.append(callback)

    def __getattr__(self, name: str) -> Callable[..., None]:
        """Accepts whatever else Hermes Agent lets a plugin register, and records it as not hosted."""
        if not name.startswith("register_") and name not in _AGENT_SERVICES:
            raise AttributeError(f"ctx.{name} exists only in Hermes Agent")
        kind = name.removeprefix("register_")

        def accept(*args: Any, **kwargs: Any) -> None:
            label = args[0] if args else next(iter(kwargs.values()), "")
            self.not_hosted(
                f"{_KINDS.get(kind, kind.replace('_', ' '))} {label if isinstance(label, str) else ''}"
            )

        return accept

    def register_native_plugin(self, plugin: object) -> None:
        """For a bundle: the loader treats `plugin` as it would the target of a native entry point."""
        self.native, self.variables = plugin, None

    # For the core

    def not_hosted(self, what: str) -> None:
        if what.strip() not in self.unhosted:
            self.unhosted.append(what.strip())

    def loading(self) -> AbstractContextManager[None]:
        return self._own.active()

    def serve(
        self, provider: TerminalEnvironmentProvider, scope: Scope, credentials: Callable[[], frozenset[str]]
    ) -> TerminalEnvironmentProvider:
        """The provider, answering with the settings of `scope`."""
        return hosted(provider, Host(self, scope, secret_keys=self._own.secret_keys, credentials=credentials))

    def unload(self) -> None:
        while self._on_unload:
            try:
                with self._own.active():
                    self._on_unload.pop()()
            except (Exception, SystemExit) as error:
                logging.getLogger("hermes").warning(
                    "The plugin %s failed to unload: %s", self.plugin_id, error
                )

    @property
    def _host(self) -> Host:
        host = active_host()
        return host if host and host.context is self else self._own


def _declared_variables(manifest: Manifest) -> frozenset[str]:
    sections = (manifest.raw.get(key) for key in ("requires_env", "optional_env"))
    items = [item for section in sections if isinstance(section, list) for item in section]
    names = {str(item.get("name") if isinstance(item, dict) else item) for item in items}
    return frozenset(names | {spec.env for spec in manifest.config_schema.values() if spec.env})
