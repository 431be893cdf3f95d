"""The settings with their origins, and what is wrong with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hermes_core.config import Scope
from hermes_core.config.keys import AGENT_KEYS, DENY_LISTS, SETTINGS, is_ours
from hermes_core.config.plugin_settings import plugin_tree, settings_path
from hermes_core.config.secrets import masked
from hermes_core.config.spelling import closest
from hermes_core.config.tree import find, leaves, plain
from hermes_core.diagnostics.findings import Finding
from hermes_core.plugins import Catalog, discover
from hermes_sdk import HermesError

_LABEL = "Settings"


@dataclass(frozen=True)
class SettingRow:
    key: str
    value: Any
    """With secrets masked."""
    origin: str
    pinned: bool


def setting_rows(scope: Scope) -> list[SettingRow]:
    """What this product and its plugins read, and whatever else is pinned."""
    catalog = discover(scope)
    manifests = catalog.manifests()
    scope = scope.with_schemas({name: manifest.config_schema for name, manifest in manifests.items()})
    secrets = scope.secret_values({key for manifest in manifests.values() for key in manifest.secret_keys})
    found = {
        ".".join(path): leaf
        for path, leaf in leaves(scope.tree)
        if is_ours(path) or leaf.pinned or (".".join(path) not in AGENT_KEYS and catalog.reader_of(path))
    }
    empty = {key: scope.leaf(key) for key in SETTINGS if scope.get(key) == {}}
    return [
        SettingRow(key, masked(key, plain(leaf), secrets), str(leaf.origin), leaf.pinned)
        for key, leaf in sorted({**found, **empty}.items())
    ]


def setting_findings(scope: Scope, catalog: Catalog) -> list[Finding]:
    """Wrong, unknown and shadowed settings, those of plugins included."""
    findings = [
        Finding("error" if problem.is_error else "warning", _LABEL, problem.message, problem.hint)
        for problem in scope.problems
        if not (problem.level == "note" and problem.unknown and catalog.reader_of(problem.unknown))
    ]
    try:
        scope.require_allowed(scope.get("terminal.backend"))
    except HermesError as error:
        findings.append(Finding.of(error, "error", _LABEL, "Add a backend to that list."))
    return [*findings, *_plugin_settings(scope, catalog), *_withheld(scope, catalog), *_shadowed(scope)]


def _plugin_settings(scope: Scope, catalog: Catalog) -> Iterator[Finding]:
    manifests = catalog.manifests()
    entries = scope.get("plugins.entries")
    for name in entries.keys() - manifests.keys():
        if meant := closest(name, manifests):
            detail = f"{scope.leaf(f'plugins.entries.{name}').origin}: no plugin is called {name}."
            yield Finding("warning", _LABEL, detail, f"Did you mean plugins.entries.{meant}?")
    for name, manifest in manifests.items():
        selected = scope.get("terminal.backend") in manifest.backends
        if not manifest.config_schema or not (selected or name in entries):
            continue
        tree, problems = plugin_tree(scope.tree, name, manifest.config_schema)
        for problem in problems:
            yield Finding("error" if selected else "warning", _LABEL, problem.message, problem.hint)
        section = ".".join(settings_path(name))
        for key in sorted(tree.keys() - manifest.config_schema.keys()):
            detail = f"{scope.leaf(f'{section}.{key}').origin}: the plugin does not declare {section}.{key}."
            yield Finding("warning", _LABEL, detail, f"`hermes plugins show {name}` lists its settings.")
        for key in sorted(entries.get(name, {}).keys() & manifest.config_schema.keys()):
            detail = f"plugins.entries.{name}.{key} is not a setting, so it has no effect."
            yield Finding("warning", _LABEL, detail, f"Did you mean {section}.{key}?")


def _withheld(scope: Scope, catalog: Catalog) -> Iterator[Finding]:
    credentials = catalog.secret_keys()
    for key in ("terminal.env_passthrough", "terminal.docker_forward_env", "terminal.docker_env"):
        for name in sorted(credentials.intersection(scope.get(key))):
            detail = f"{key} names {name}, a backend's credential, which no command ever gets."
            yield Finding("warning", _LABEL, detail, "Remove it there.")


def _shadowed(scope: Scope) -> Iterator[Finding]:
    for layer in scope.layers[1:]:
        for path, leaf in leaves(layer.tree):
            key = ".".join(path)
            # The resolver itself reports the overlay, and deny rules add up.
            if find(scope.tree, path) is leaf or not leaf.origin.place or key in DENY_LISTS:
                continue
            if (winner := scope.leaf(key)).value != plain(leaf):
                detail = f"{key} from {leaf.origin} is shadowed by {winner.origin}."
                yield Finding("warning", _LABEL, detail, f"Remove it, or see: hermes config explain {key}")
    for name, pinned in scope.managed.env.variables.items():
        own = scope.profile_env.variables.get(name)
        if own and own.value != pinned.value and not name.startswith("TERMINAL_"):
            detail = f"{name} in {own.path}, line {own.line} is shadowed by {pinned.path}."
            yield Finding("warning", _LABEL, detail, "Remove that line.")
