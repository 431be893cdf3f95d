"""Each backend's state, found without creating a sandbox."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hermes_core.backends import BUILTINS
from hermes_core.config import Scope
from hermes_core.config.secrets import hide
from hermes_core.diagnostics.findings import Finding
from hermes_core.diagnostics.parallel import ask_each
from hermes_core.plugins import Catalog, discover
from hermes_core.sessions.backend import bind_backend
from hermes_sdk import ConfigError, TerminalEnvironmentProvider
from hermes_sdk.traits import Traits

PROBE_SECONDS = 8.0
BUILT_IN = "built-in"

_STATUSES = ("ready", "needs_setup", "unavailable")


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
    setup_instructions: list[str] = field(default_factory=list)
    source: str
    allowed: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def backend_rows(scope: Scope, *, builtins: bool = True, seconds: float = PROBE_SECONDS) -> list[BackendRow]:
    """Built-ins, then plugins. The configured backend always has a row, even if nothing provides it."""
    catalog = discover(scope)
    active = scope.get("terminal.backend")
    plugins = [info for info in catalog.plugins() if info.status != "ignored"]
    sources = dict.fromkeys(BUILTINS, BUILT_IN)
    for info in sorted(plugins, key=lambda info: info.status != "enabled"):
        for name in info.backends:
            sources.setdefault(name, f"plugin {info.name}")
    names = [name for name in catalog.backend_names() if builtins or name not in BUILTINS]
    rows = {
        name: BackendRow(
            name=name,
            label=name,
            active=name == active,
            source=sources.get(name, ""),
            allowed=scope.allows(name),
        )
        for name in [*names, active]
    }

    def examine(name: str) -> BackendRow:
        """Describes the backend first, so that the description outlives a probe that fails or hangs."""
        try:
            backend = bind_backend(scope, catalog, name)
        except ConfigError:  # its settings are wrong, which is when its set-up help is needed
            provider = catalog.provider(name)
            rows[name] = _described(rows[name], provider, Traits.of(provider))
            raise
        rows[name] = _described(rows[name], backend.provider, backend.traits)
        status, detail = probe(backend.provider)
        return replace(rows[name], status=status, detail=detail)

    secrets = known_secrets(scope, catalog)
    answers = ask_each(examine, list(rows), seconds)
    finished = [
        _failed(rows[name], row) if isinstance(row, BaseException) else row for name, row in answers.items()
    ]
    return [replace(row, detail=hide(row.detail, secrets)) for row in finished]


def probe(provider: TerminalEnvironmentProvider) -> tuple[str, str]:
    status, detail = provider.probe()
    if status not in _STATUSES:
        return "unavailable", f"Its probe gave the unknown status {status!r}. {detail or ''}".rstrip()
    return status, str(detail or "")


def known_secrets(scope: Scope, catalog: Catalog) -> list[str]:
    """A plugin's error text may quote a credential."""
    return scope.secret_values(catalog.secret_keys())


def _described(row: BackendRow, provider: TerminalEnvironmentProvider, traits: Traits) -> BackendRow:
    return replace(
        row,
        traits=traits.as_dict(),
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
