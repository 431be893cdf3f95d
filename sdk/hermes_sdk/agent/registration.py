"""Hands a plugin's backends to Hermes Agent, as instances of the agent's own base class."""

import logging
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from hermes_sdk.agent.provider import ProviderBridge
from hermes_sdk.agent.scope import AgentSettings
from hermes_sdk.errors import PluginError
from hermes_sdk.manifest import Manifest
from hermes_sdk.provider import TerminalEnvironmentProvider


def register_plugin(ctx: Any, plugin: Any, manifest: Manifest) -> None:
    """`plugin` is what a native entry point names: a module, or a `register` function."""
    if manifest.problems:
        raise PluginError(f"The plugin.yaml of {manifest.name} is wrong: {'; '.join(manifest.problems)}.")
    base = import_module("agent.terminal_env_provider").TerminalEnvironmentProvider
    bridge = type("Provider", (ProviderBridge, base), {})
    for provider in _providers(ctx, plugin):
        # The agent only logs a refusal, and would go on to list the plugin as working.
        if ctx.register_terminal_environment_provider(bridge(provider, AgentSettings(ctx, manifest))) is None:
            raise PluginError(f"Hermes Agent refused the backend {provider.name!r} of {manifest.name}.")
    for hook in ("hermes_review_command", "hermes_command_finished"):
        if hasattr(plugin, hook):
            logging.getLogger("hermes").warning("Hermes Agent does not call %s of %s.", hook, manifest.name)


def _providers(ctx: Any, plugin: Any) -> list[TerminalEnvironmentProvider]:
    if hook := getattr(plugin, "hermes_terminal_providers", None):
        found = hook() or ()
        return list(found) if isinstance(found, Iterable) else [found]
    collector = _Collector(ctx)
    if callable(register := getattr(plugin, "register", plugin)):
        register(collector)
    return collector.providers


class _Collector:
    """The agent's `ctx`, except that it keeps the providers."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self.providers: list[TerminalEnvironmentProvider] = []

    def register_terminal_environment_provider(self, provider: TerminalEnvironmentProvider) -> None:
        self.providers.append(provider)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)
