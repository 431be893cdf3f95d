"""Runs one plugin's code. What it registers counts only if all of it succeeds."""

import importlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from types import MappingProxyType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from hermes_core.backends import BUILTINS
from hermes_core.config import Scope
from hermes_core.plugins.candidate import Candidate, Source
from hermes_core.plugins.discovery import Plugin
from hermes_sdk import PluginError, TerminalEnvironmentProvider, Traits
from hermes_sdk.provider import BUILTIN_BACKEND_NAMES

if TYPE_CHECKING:  # these and pluggy are imported on use, since most starts load no plugin
    from hermes_core.compat.context import PluginContext
    from hermes_core.plugins.hooks import Hooks


class Loaded(NamedTuple):
    providers: Mapping[str, TerminalEnvironmentProvider] = MappingProxyType({})
    hooks: "Hooks | None" = None
    context: "PluginContext | None" = None
    secret_keys: frozenset[str] = frozenset()
    """Kept after a failure too: a broken plugin's token is still a secret."""
    error: str = ""


def describe(error: BaseException) -> str:
    if isinstance(error, PluginError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"It exited the process, with SystemExit({error.code!r})."
    return f"{type(error).__name__}: {error}"


def load(plugin: Plugin, scope: Scope) -> Loaded:
    """Never raises."""
    attempt = _Attempt(plugin, scope)
    try:
        attempt.run()
        with attempt.in_context():
            providers = _by_name(attempt.offered(), plugin.candidate.name, BUILTIN_BACKEND_NAMES)
        hooks = set(attempt.hooks.names if attempt.hooks else ()) - {"hermes_terminal_providers"}
        if not providers and not hooks:
            raise PluginError("It loaded, but registered no backend.")
        _check_manifest(plugin.candidate, set(providers), hooks)
    except BaseException as error:
        if attempt.context:
            attempt.context.unload()
        return Loaded(error=describe(error), context=attempt.context, secret_keys=attempt.secret_keys())
    return Loaded(
        providers=providers, hooks=attempt.hooks, context=attempt.context, secret_keys=attempt.secret_keys()
    )


def load_builtin(name: str) -> TerminalEnvironmentProvider:
    """Its one hook has no arguments and no options, so calling it needs no pluggy manager."""
    return _by_name(BUILTINS[name].hermes_terminal_providers(), name, BUILTIN_BACKEND_NAMES - {name})[name]


class _Attempt:
    def __init__(self, plugin: Plugin, scope: Scope) -> None:
        self._plugin, self._scope = plugin, scope
        self._from_hook: list[Any] = []
        self.hooks: Hooks | None = None
        self.context: PluginContext | None = None

    def run(self) -> None:
        candidate = self._plugin.candidate
        module, _, attribute = (part.strip() for part in candidate.target.partition("[")[0].partition(":"))
        if candidate.source is Source.NATIVE:
            self._use(_attribute(importlib.import_module(module), attribute))
            return
        from hermes_core.compat.importing import import_directory, import_installed

        with self._context().loading():
            if candidate.source is Source.DIRECTORY:
                self._use(import_directory(candidate.name, candidate.location))
                if bundled := self._context().native:
                    self._use(bundled)
            else:
                self._use(_attribute(import_installed(module, candidate.packages), attribute))

    def offered(self) -> list[Any]:
        """A plugin with both the hook and `register` gives the same backends to two hosts."""
        return self._from_hook or (self.context.providers if self.context else [])

    def secret_keys(self) -> frozenset[str]:
        with self.in_context():
            return frozenset().union(*(Traits.of(provider).strip_env_keys for provider in self.offered()))

    def in_context(self) -> AbstractContextManager[None]:
        """A provider's properties may read the profile's settings."""
        return self.context.loading() if self.context else nullcontext()

    def _use(self, target: Any) -> None:
        if isinstance(target, type) and issubclass(target, TerminalEnvironmentProvider):
            raise PluginError(f"Its entry point names the class {target.__name__}; name the module instead.")
        register = target if callable(target) else getattr(target, "register", None)
        if not callable(target) and any(_may_be_hook(target, name) for name in dir(target)):
            from hermes_core.plugins.hooks import Hooks

            self.hooks = Hooks(self._plugin.candidate.name, target)
            self._from_hook = self.hooks.providers()
        if callable(register) and not self._from_hook:
            register(self._context())
        elif not self.hooks:
            raise PluginError(
                "It has neither the hook hermes_terminal_providers nor a function register(ctx)."
            )

    def _context(self) -> "PluginContext":
        from hermes_core.compat.context import PluginContext

        if self.context is None:
            candidate, survey = self._plugin.candidate, self._plugin.survey
            self.context = PluginContext(
                candidate.name,
                candidate.manifest,
                candidate.location,
                self._scope,
                survey and survey.variables,
            )
        return self.context


def _attribute(module: ModuleType, path: str) -> Any:
    return reduce(getattr, path.split("."), module) if path else module


def _may_be_hook(target: object, name: str) -> bool:
    member = getattr(target, name, None)
    return callable(member) and (name.startswith("hermes_") or hasattr(member, "hermes_impl"))


def _by_name(
    offered: list[Any], plugin: str, reserved: frozenset[str]
) -> dict[str, TerminalEnvironmentProvider]:
    providers: dict[str, TerminalEnvironmentProvider] = {}
    for provider in offered:
        if not isinstance(provider, TerminalEnvironmentProvider):
            raise PluginError(
                f"It registered {provider!r}, which is no instance of TerminalEnvironmentProvider."
            )
        if not isinstance(provider.name, str) or not (name := provider.name.strip().lower()):
            raise PluginError(f"A backend's name must be text, not {provider.name!r}.")
        if name in reserved:
            raise PluginError(f"The plugin {plugin} claims the name '{name}', which is reserved.")
        providers[name] = provider
    return providers


def _check_manifest(candidate: Candidate, backends: set[str], hooks: set[str]) -> None:
    """The manifest decides when the code is loaded, so what it leaves out would silently never run."""
    manifest = candidate.manifest
    listed = {hook for hook in manifest.hooks if hook.startswith("hermes_")} - {"hermes_terminal_providers"}
    trusted = candidate.is_described
    if set(manifest.backends) - backends or (trusted and backends - set(manifest.backends)):
        listed = set(manifest.backends)
        raise PluginError(
            f"Its plugin.yaml lists the backends {sorted(listed)}, but its code has {sorted(backends)}."
        )
    if listed - hooks or (trusted and hooks - listed):
        raise PluginError(
            f"Besides hermes_terminal_providers, its plugin.yaml lists the hooks {sorted(listed)}, "
            f"but its code has {sorted(hooks)}. Correct `hooks` there."
        )
