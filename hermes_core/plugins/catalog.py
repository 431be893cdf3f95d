"""One profile's view of the backends and hooks that exist."""

import logging
import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from hermes_core.backends import BUILTINS
from hermes_core.compat.profiles import note_profile
from hermes_core.config import Scope
from hermes_core.config.keys import KeyPath, below_backend
from hermes_core.plugins.candidate import Candidate, Source
from hermes_core.plugins.discovery import Plugin, find_plugins
from hermes_core.plugins.info import PluginInfo
from hermes_core.plugins.loading import Loaded, describe, load_builtin
from hermes_core.plugins.registry import already_loaded, load_once
from hermes_core.plugins.survey import lacking
from hermes_sdk import PluginError, TerminalEnvironmentProvider
from hermes_sdk.manifest import Manifest
from hermes_sdk.provider import BUILTIN_BACKEND_NAMES

if TYPE_CHECKING:  # these and pluggy are imported on use, since most starts call no hook
    from hermes_core.plugins.hooks import Hooks
    from hermes_sdk import CommandEvent, CommandRequest, Review

REVIEW = "hermes_review_command"
FINISHED = "hermes_command_finished"


def discover(scope: Scope) -> "Catalog":
    """Looks at the disk as it is now, and imports no plugin."""
    note_profile(scope.home)
    return Catalog(scope, find_plugins(scope))


class Catalog:
    """Safe to share between threads. A plugin keeps the fate of its first load for the catalog's life."""

    def __init__(self, scope: Scope, plugins: list[Plugin]) -> None:
        self._scope = scope
        self._plugins = plugins
        self._enabled = [plugin for plugin in plugins if plugin.gate == "enabled"]
        self._loaded: dict[str, Loaded] = {}
        self._implementers: dict[str, list[tuple[str, Hooks | str]]] = {}
        self._lock = threading.RLock()

    def backend_names(self) -> list[str]:
        claimed = {name for plugin in self._enabled for name in self._backends(plugin)}
        return [*BUILTINS, *sorted(claimed - BUILTINS.keys())]

    def provider(self, backend: str) -> TerminalEnvironmentProvider:
        name = backend.strip().lower()
        if name in BUILTINS:
            return load_builtin(name)
        plugin = self._owner(name)
        loaded = self._load(plugin)
        if loaded.error:
            raise _failed(plugin, loaded.error)
        return (
            loaded.context.serve(loaded.providers[name], self._scope, self.secret_keys)
            if loaded.context
            else loaded.providers[name]
        )

    def manifest_of(self, backend: str) -> Manifest | None:
        """Its `name` is the key of the plugin's settings, below `plugins.entries`."""
        name = backend.strip().lower()
        if name in BUILTINS:
            return None
        candidate = self._owner(name).candidate
        return replace(candidate.manifest, name=candidate.name)

    def manifests(self) -> dict[str, Manifest]:
        """By plugin name, enabled or not. Loads nothing."""
        return {p.candidate.name: p.candidate.manifest for p in self._plugins if p.gate != "ignored"}

    def reader_of(self, path: KeyPath) -> str | None:
        """The plugin that owns `terminal.NAME.*` or `terminal.NAME_*`, by its own name or a backend's."""
        for plugin in self._plugins:
            candidate = plugin.candidate
            if plugin.gate == "ignored" or path[0] != "terminal":
                continue
            backends = self._backends(plugin) if plugin.gate == "enabled" else candidate.manifest.backends
            for name in {*backends, *candidate.names} - BUILTIN_BACKEND_NAMES:
                rest = below_backend(path, name)
                # What a native plugin declares, it reads from `plugins.entries`.
                if rest is not None and (plugin.survey or rest not in candidate.manifest.config_schema):
                    return candidate.name
        return None

    def secret_keys(self) -> frozenset[str]:
        keys = {key for builtin in BUILTINS.values() for key in builtin.strip_env_keys}
        for plugin in self._plugins:
            keys |= self._secret_keys(plugin)
        return frozenset(keys)

    def plugins(self) -> list[PluginInfo]:
        """Loads every enabled plugin, to know whether it works."""
        return [self._info(plugin) for plugin in self._plugins]

    def plugin(self, name: str, *, load: bool = True) -> PluginInfo:
        """With `load=False`, runs no plugin's code and tells only what the disk does."""
        exact = [plugin for plugin in self._plugins if plugin.candidate.name == name]
        for plugin in exact or self._plugins:
            if name in plugin.candidate.names:
                return self._info(plugin, load)
        raise PluginError(
            f"No plugin is called {name!r}.", hint="`hermes plugins list` shows those that are installed."
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        """The failures so far."""
        return tuple(
            f"The plugin {name} failed to load: {loaded.error}"
            for name, loaded in self._loaded.copy().items()
            if loaded.error
        )

    # Hooks

    @property
    def has_reviewers(self) -> bool:
        return bool(self._implementing(REVIEW))

    @property
    def has_observers(self) -> bool:
        return bool(self._implementing(FINISHED))

    def review(self, request: "CommandRequest") -> "list[Review]":
        """A reviewer that cannot answer asks the user."""
        reviews = []
        for name, hooks in self._implementing(REVIEW):
            try:
                if isinstance(hooks, str):
                    raise PluginError(hooks)
                reviews += hooks.review(request)
            except (Exception, SystemExit) as error:
                from hermes_sdk import Review

                reviews.append(Review("ask", f"the plugin {name} could not review it: {describe(error)}"))
        return reviews

    def finished(self, event: "CommandEvent") -> None:
        for name, hooks in self._implementing(FINISHED):
            try:
                if not isinstance(hooks, str):
                    hooks.finished(event)
            except (Exception, SystemExit) as error:
                logging.getLogger("hermes").warning("%s failed in %s: %s", name, FINISHED, describe(error))

    def _implementing(self, hook: str) -> "list[tuple[str, Hooks | str]]":
        """In the order of calling: each plugin's hooks, or why one that declares the hook did not load."""
        if (known := self._implementers.get(hook)) is not None:
            return known
        with self._lock:
            found: list[tuple[str, Hooks | str]] = []
            for plugin in self._enabled:
                declared = hook in plugin.candidate.manifest.hooks
                if declared or not plugin.candidate.is_described:
                    loaded = self._load(plugin)
                    if loaded.hooks and hook in loaded.hooks.names:
                        found.append((plugin.candidate.name, loaded.hooks))
                    elif declared:
                        found.append((plugin.candidate.name, loaded.error))
            found.sort(key=lambda entry: 0 if isinstance(entry[1], str) else entry[1].places[hook])
            self._implementers[hook] = found
            return found

    # One plugin

    def _load(self, plugin: Plugin) -> Loaded:
        candidate = plugin.candidate
        with self._lock:
            if candidate.name not in self._loaded:
                if not candidate.error:
                    loaded = load_once(plugin, self._scope)
                elif candidate.source is Source.NATIVE or candidate.manifest.raw == {}:
                    # With no manifest to trust, only the code can say which variables are credentials.
                    loaded = Loaded(
                        error=candidate.error, secret_keys=load_once(plugin, self._scope).secret_keys
                    )
                else:
                    loaded = Loaded(error=candidate.error)
                self._loaded[candidate.name] = loaded
            return self._loaded[candidate.name]

    def _backends(self, plugin: Plugin) -> tuple[str, ...]:
        candidate = plugin.candidate
        if candidate.is_described or (candidate.source is Source.NATIVE and candidate.manifest.backends):
            return candidate.manifest.backends
        return tuple(self._load(plugin).providers) or candidate.manifest.backends

    def _secret_keys(self, plugin: Plugin, load: bool = True) -> frozenset[str]:
        if plugin.gate == "ignored":
            return frozenset()
        if load and plugin.gate == "enabled" and not plugin.candidate.is_described:
            self._load(plugin)
        loaded = self._loaded.get(plugin.candidate.name) or already_loaded(plugin, self._scope)
        copies = (copy.manifest.secret_keys for copy in plugin.copies)
        return plugin.candidate.manifest.secret_keys.union(loaded.secret_keys if loaded else (), *copies)

    def _owner(self, backend: str) -> Plugin:
        owners = [plugin for plugin in self._enabled if backend in self._backends(plugin)]
        if len(owners) > 1:
            raise _contested(backend, owners)
        if owners:
            return owners[0]
        for plugin in self._plugins:
            if _may_provide(plugin, backend):
                name = plugin.candidate.name
                if plugin.gate in ("disabled", "not enabled"):
                    raise PluginError(
                        f"The backend {backend} needs the plugin {name}, which is {plugin.gate}.",
                        hint=f"Run `hermes plugins enable {name}`.",
                    )
                if plugin.gate == "enabled" and (error := self._load(plugin).error):
                    raise _failed(plugin, error)
        known = (
            f"The backends are {', '.join(self.backend_names())}. `hermes plugins list` shows the plugins."
        )
        raise PluginError(f"There is no backend called {backend!r}.", hint="\n".join([known, *self.warnings]))

    def _info(self, plugin: Plugin, load: bool = True) -> PluginInfo:
        candidate, manifest = plugin.candidate, plugin.candidate.manifest
        load = load and plugin.gate == "enabled"
        loaded = self._load(plugin) if load else Loaded(error=candidate.error)
        error = loaded.error if plugin.gate in ("enabled", "not enabled") else ""
        for backend in loaded.providers:
            if len(owners := [other for other in self._enabled if backend in self._backends(other)]) > 1:
                error = _contested(backend, owners).message
        return PluginInfo(
            name=candidate.name,
            source=candidate.source.value,
            status="failed" if error else plugin.gate,
            error=error or None,
            version=manifest.version or candidate.version,
            candidate=candidate,
            backends=tuple(loaded.providers) or manifest.backends,
            manifest=manifest,
            location=candidate.location,
            distribution=candidate.distribution,
            hooks=tuple(sorted(loaded.hooks.names)) if loaded.hooks else (),
            secret_keys=self._secret_keys(plugin, load),
            unhosted=_unhosted(plugin, loaded),
            notes=(
                *(f"plugin.yaml: {problem}." for problem in manifest.problems if not candidate.error),
                *(_shadows(candidate, copy) for copy in plugin.copies if copy.location != candidate.location),
            ),
        )


def _unhosted(plugin: Plugin, loaded: Loaded) -> tuple[str, ...]:
    if not loaded.context:
        return ()
    names = lacking(plugin.candidate.location, plugin.survey.revision) if plugin.survey else ()
    return tuple(dict.fromkeys([*loaded.context.unhosted, *names]))


def _shadows(used: Candidate, copy: Candidate) -> str:
    remedy = f"uninstall {used.distribution}" if used.distribution else f"remove {used.location}"
    return f"Another copy, in {copy.location}, is not used. To use that one, {remedy}."


def _may_provide(plugin: Plugin, backend: str) -> bool:
    """A plugin that has not loaded names no backend, but its own name usually contains one."""
    names = [name.lower().replace("_", "-").replace("/", "-") for name in plugin.candidate.names]
    word = f"-{backend.replace('_', '-')}-"
    return backend in plugin.candidate.manifest.backends or any(word in f"-{name}-" for name in names)


def _failed(plugin: Plugin, error: str) -> PluginError:
    name = plugin.candidate.name
    return PluginError(
        f"The plugin {name} failed to load: {error}",
        hint="Repair it, or choose another backend with `hermes config set terminal.backend NAME`.",
    )


def _contested(backend: str, owners: list[Plugin]) -> PluginError:
    names = " and ".join(plugin.candidate.name for plugin in owners)
    return PluginError(
        f"The plugins {names} both claim the backend {backend}.",
        hint="Keep one, and run `hermes plugins disable NAME` for the other.",
    )
