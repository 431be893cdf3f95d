"""Each backend's state, found without creating a sandbox."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hermes_core.backends import BUILTINS
from hermes_core.config import Scope
from hermes_core.config.secrets import hide
from hermes_core.diagnostics.findings import Finding
from hermes_core.diagnostics.parallel import Late, ask_each
from hermes_core.diagnostics.readiness import CHECK_SECONDS, assess, obstacle, probe
from hermes_core.plugins import Catalog, PluginInfo, discover
from hermes_core.sessions.backend import Backend, bind_backend
from hermes_core.sessions.planning.choices import can_be_fresh
from hermes_sdk import ConfigError, TerminalEnvironmentProvider
from hermes_sdk.provider import declared_capabilities
from hermes_sdk.traits import Traits

PROBE_SECONDS = 8.0
BUILT_IN = "built-in"


@dataclass(frozen=True, kw_only=True)
class BackendRow:
    name: str
    label: str
    description: str = ""
    status: str = "unavailable"
    detail: str = ""
    active: bool
    traits: dict[str, Any] | None = None
    """None when the provider could not be had."""
    capabilities: list[str] = field(default_factory=list)
    """The values of the `Capability` members that it declares."""
    fresh: bool = False
    """It can give a session a sandbox of its own."""
    setup_instructions: list[str] = field(default_factory=list)
    source: str
    allowed: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def abilities(self) -> str:
        return ", ".join([*self.capabilities, *["fresh"] * self.fresh])


def backend_rows(
    scope: Scope, *, builtins: bool = True, checks: bool = True, seconds: float = PROBE_SECONDS
) -> list[BackendRow]:
    """Built-ins, then plugins. The configured backend always has a row, even if nothing provides it.

    Without `checks` the backends are only probed, which is for callers that show no status.
    """
    catalog = discover(scope)
    active = scope.get("terminal.backend")
    plugins = [info for info in catalog.plugins() if info.status != "ignored"]
    sources = dict.fromkeys(BUILTINS, BUILT_IN)
    for info in sorted(plugins, key=lambda info: info.status != "enabled"):
        for name in info.backends:
            sources.setdefault(name, f"plugin {info.name}")
    names = [name for name in catalog.backend_names() if builtins or name not in BUILTINS]
    rows = {name: _blank(scope, name, sources.get(name, "")) for name in [*names, active]}

    bound: dict[str, Backend] = {}

    def examine(name: str) -> BackendRow:
        """Describes the backend first, so that the description outlives a probe that fails or hangs."""
        try:
            backend = bound[name] = bind_backend(scope, catalog, name)
        except ConfigError:  # its settings are wrong, which is when its set-up help is needed
            provider = catalog.provider(name)
            rows[name] = _described(rows[name], provider, Traits.of(provider))
            raise
        rows[name] = _described(rows[name], backend.provider, backend.traits)
        status, detail = probe(backend.provider)
        return replace(rows[name], status=status, detail=detail)

    def check(name: str) -> BackendRow:
        row = finished[name]
        status, detail = assess(scope, bound[name], (row.status, row.detail)).verdict
        return replace(row, status=status, detail=detail)

    finished = {}
    for name, answer in ask_each(examine, dict.fromkeys(rows, seconds)).items():
        row = _failed(rows[name], answer) if isinstance(answer, BaseException) else answer
        reason = obstacle(scope, name)
        finished[name] = replace(row, status="unavailable", detail=reason) if reason else row
    # A backend that is not in use must not hold up the list.
    patience = {
        name: CHECK_SECONDS if row.active else seconds
        for name, row in finished.items()
        if checks and row.status == "ready"
    }
    for name, answer in ask_each(check, patience).items():
        if isinstance(answer, Late) and name != active:
            detail = (
                f"Its checks did not end within {seconds:g} seconds, so it is only known to be installed."
            )
            finished[name] = replace(finished[name], detail=detail)
        else:
            finished[name] = _failed(finished[name], answer) if isinstance(answer, BaseException) else answer
    secrets = known_secrets(scope, catalog)
    return [replace(row, detail=hide(row.detail, secrets)) for row in finished.values()]


def described_backends(scope: Scope, catalog: Catalog, plugin: PluginInfo) -> list[BackendRow]:
    """What the backends of a plugin that loaded say of themselves. None is probed, so none has a status."""

    def describe(name: str) -> BackendRow:
        provider = catalog.provider(name)
        with suppress(ConfigError):
            provider = bind_backend(scope, catalog, name).provider
        return _described(_blank(scope, name, f"plugin {plugin.name}"), provider, Traits.of(provider))

    names = plugin.backends if plugin.status == "enabled" else ()
    answers = ask_each(describe, dict.fromkeys(names, PROBE_SECONDS))
    return [answer for answer in answers.values() if isinstance(answer, BackendRow)]


def known_secrets(scope: Scope, catalog: Catalog) -> list[str]:
    """A plugin's error text may quote a credential."""
    return scope.secret_values(catalog.secret_keys())


def _blank(scope: Scope, name: str, source: str) -> BackendRow:
    active = name == scope.get("terminal.backend")
    return BackendRow(name=name, label=name, active=active, source=source, allowed=scope.allows(name))


def _described(row: BackendRow, provider: TerminalEnvironmentProvider, traits: Traits) -> BackendRow:
    return replace(
        row,
        traits=traits.as_dict(),
        capabilities=sorted(capability.value for capability in declared_capabilities(provider)),
        fresh=can_be_fresh(traits),
        label=str(provider.display_name),
        description=str(provider.description),
        setup_instructions=_lines(provider.setup_instructions()),
    )


def _failed(row: BackendRow, error: BaseException) -> BackendRow:
    finding = Finding.of(error, "error", row.name, "")
    status = "needs_setup" if isinstance(error, ConfigError) else "unavailable"
    return replace(row, status=status, detail=f"{finding.detail} {finding.remedy}".rstrip())


def _lines(instructions: Sequence[object] | None) -> list[str]:
    return instructions.splitlines() if isinstance(instructions, str) else list(map(str, instructions or ()))
