"""The plugins that this process has loaded. Imports belong to the process, so this record does too."""

import sys
import threading
from collections.abc import Hashable
from contextlib import redirect_stdout
from typing import Any, TextIO, cast

from hermes_core.config import Scope
from hermes_core.plugins.candidate import Source
from hermes_core.plugins.discovery import Plugin
from hermes_core.plugins.loading import Loaded, load


class _Load(threading.Thread):
    """A daemon thread, so that a plugin that hangs can be left behind."""

    def __init__(self, plugin: Plugin, scope: Scope) -> None:
        super().__init__(name=f"hermes-plugin-{plugin.candidate.name}", daemon=True)
        self._arguments = plugin, scope
        self.profile = _profile_key(plugin, scope)
        self.result: Loaded | None = None

    def run(self) -> None:
        self.result = load(*self._arguments)


class _QuietStdout:
    """What a plugin prints while it loads goes to standard error, clear of JSON and command output."""

    def __init__(self, loader: threading.Thread) -> None:
        self._loader, self._stdout = loader, sys.stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if threading.current_thread() is self._loader else self._stdout, name)


_loads: dict[Hashable, list[_Load]] = {}
_loading = threading.Lock()


def already_loaded(plugin: Plugin, scope: Scope) -> Loaded | None:
    """A result that this profile can use. A failure is not one: its cause may have been mended since."""
    known = _known(plugin, scope)
    return known.result if known and known.result and not known.result.error else None


def load_once(plugin: Plugin, scope: Scope) -> Loaded:
    if result := already_loaded(plugin, scope):
        return result
    timeout = scope.get("plugins.load_timeout_seconds")
    with _loading:  # one at a time: imports that run in parallel can see each other half done
        known = _known(plugin, scope)
        if known is None or (known.result and known.result.error):
            known = _Load(plugin, scope)
            with redirect_stdout(cast(TextIO, _QuietStdout(known))):
                known.start()
                known.join(timeout or None)
            key = _code_key(plugin)
            _loads[key] = [known, *(old for old in _loads.get(key, ()) if old.profile != known.profile)]
    return known.result or Loaded(error=f"It did not finish loading within {timeout:g} seconds.")


def _known(plugin: Plugin, scope: Scope) -> _Load | None:
    for known in _loads.get(_code_key(plugin), ()):
        # Only `register(ctx)` can tell one profile from another.
        if (
            known.result is None
            or known.result.context is None
            or known.profile == _profile_key(plugin, scope)
        ):
            return known
    return None


def _code_key(plugin: Plugin) -> Hashable:
    """A directory is imported afresh after an edit. An installed package cannot be."""
    candidate = plugin.candidate
    revision = plugin.survey.revision if plugin.survey and candidate.source is Source.DIRECTORY else ""
    return candidate.name, candidate.target, candidate.location, candidate.manifest.backends, revision


def _profile_key(plugin: Plugin, scope: Scope) -> Hashable:
    """`register` may have read its settings once and kept them, so new settings call it again."""
    entries = scope.get("plugins.entries") or {}
    named = plugin.survey.variables if plugin.survey else ()
    variables = frozenset((name, found.value) for name in named if (found := scope.variable(name)))
    return scope.home, repr(entries.get(plugin.candidate.name)), variables
