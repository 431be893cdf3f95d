"""Decides which of the plugins on disk count for a profile. Imports none of them."""

import os
from typing import Literal, NamedTuple

from hermes_core.config import Scope
from hermes_core.plugins.candidate import Candidate, Source
from hermes_core.plugins.directories import directory_plugins
from hermes_core.plugins.index import Index
from hermes_core.plugins.installed import installed_plugins
from hermes_core.plugins.survey import Survey, survey

Gate = Literal["enabled", "not enabled", "disabled", "ignored"]


class Plugin(NamedTuple):
    candidate: Candidate
    gate: Gate
    survey: Survey | None = None
    """None for a native plugin."""
    copies: tuple[Candidate, ...] = ()
    """The same plugin, found in places of lower precedence."""


def find_plugins(scope: Scope) -> list[Plugin]:
    index = Index(scope.root / "terminal" / "plugin-index.json")
    found = [*installed_plugins(index), *directory_plugins(os.path.join(scope.home, "plugins"), index)]
    enabled, disabled = (set(scope.get(f"plugins.{key}") or ()) for key in ("enabled", "disabled"))
    plugins = []
    for candidate, *copies in _same_plugins(found):
        names = candidate.names.union(*(copy.names for copy in copies))
        surveyed = None if candidate.source is Source.NATIVE else survey(candidate, index)
        gate: Gate = "enabled"
        if names & disabled:
            gate = "disabled"
        elif surveyed and surveyed.other_kind:
            gate = "ignored"
        elif surveyed and not names & enabled:
            gate = "not enabled"
        plugins.append(Plugin(_unless_contested(candidate, copies), gate, surveyed, tuple(copies)))
    index.save()
    return sorted(plugins, key=lambda plugin: plugin.candidate.name)


def _same_plugins(found: list[Candidate]) -> list[list[Candidate]]:
    """Groups by name or by code, each group's winner first."""
    groups: list[list[Candidate]] = []
    known: dict[tuple[str, str], list[Candidate]] = {}
    for source in Source:
        for candidate in found:
            if candidate.source is not source:
                continue
            code = candidate.target.removesuffix(":register") or os.path.realpath(
                candidate.location or candidate.name
            )
            group = known.get(("name", candidate.name)) or known.get(("code", code))
            if group is None:
                groups.append(group := [])
            group.append(candidate)
            known["name", candidate.name] = known["code", code] = group
    return groups


def _unless_contested(winner: Candidate, copies: list[Candidate]) -> Candidate:
    """Between two different plugins of one name and one source, neither may win by accident."""
    for copy in copies:
        if copy.source is winner.source and copy.name == winner.name and _origin(copy) != _origin(winner):
            return winner._replace(
                error=f"{_origin(winner)} and {_origin(copy)} are both called {winner.name}."
            )
    return winner


def _origin(candidate: Candidate) -> str:
    return candidate.distribution or os.path.realpath(candidate.location)
