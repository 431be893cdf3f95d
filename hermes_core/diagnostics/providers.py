"""What doctor says about plugins and backends."""

from collections.abc import Iterator

from hermes_core.backends import BUILTINS
from hermes_core.config import Scope
from hermes_core.diagnostics.findings import Finding, Level
from hermes_core.diagnostics.parallel import ask_each
from hermes_core.diagnostics.readiness import CHECK_SECONDS, assess, not_checked, probe
from hermes_core.plugins import Catalog, PluginInfo
from hermes_core.sessions.backend import Backend, bind_backend

NOT_CHECKED = "Not checked"
_SET_UP = "Run `hermes setup`, or choose another backend."


def plugin_findings(catalog: Catalog) -> Iterator[Finding]:
    """A plugin breaks only itself. If it was to provide the backend, the backend's row is the error."""
    for info in catalog.plugins():
        if info.status != "ignored":
            yield from _plugin(info)


def backend_findings(scope: Scope, catalog: Catalog) -> Iterator[Finding]:
    """The configured backend, then those of the other plugins."""
    active = scope.get("terminal.backend")
    names = list(dict.fromkeys([active, *(name for name in catalog.backend_names() if name not in BUILTINS)]))

    def level(name: str) -> Level:
        return "error" if name == active else "warning"

    def check(name: str) -> list[Finding]:
        backend = bind_backend(scope, catalog, name)
        findings = list(_backend(scope, backend, level(name)))
        if name == active and (unknown := not_checked(scope, backend)):
            findings.append(Finding("ok", NOT_CHECKED, unknown))
        return findings

    for name, answer in ask_each(check, dict.fromkeys(names, CHECK_SECONDS)).items():
        if isinstance(answer, BaseException):
            yield Finding.of(answer, level(name), backend_label(name), _SET_UP)
        else:
            yield from answer


def backend_label(name: str) -> str:
    return f"Backend {name}"


def _plugin(info: PluginInfo) -> Iterator[Finding]:
    label = f"Plugin {info.name}"
    if info.status == "failed":
        remedy = f"Repair or reinstall it, or run: hermes plugins disable {info.name}"
        yield Finding("warning", label, f"Failed: {info.error}", remedy)
    elif info.status != "enabled":
        yield Finding("ok", label, f"It is {info.status}.")
    else:
        yield Finding("ok", label, f"Loaded ({info.source}): {', '.join(info.backends or info.hooks)}.")
    if info.unhosted:
        detail = f"Only Hermes Agent provides: {'; '.join(info.unhosted)}"
        yield Finding("warning", label, detail, "Use the plugin in Hermes Agent if you need those parts.")
    for note in info.notes:
        yield Finding("warning", label, note, f"See `hermes plugins show {info.name}`.")


def _backend(scope: Scope, backend: Backend, failure: Level) -> Iterator[Finding]:
    label, provider = backend_label(backend.name), backend.provider
    tell_vendor = "Report it to the plugin's author."
    for problem in backend.traits.problems:
        yield Finding("warning", label, f"The flag {problem}. It takes its safe value.", tell_vendor)
    if backend.traits.skip_container_guards and backend.traits.guards_skipped_by_default:
        detail = "It skips approvals only because it declares no flags."
        yield Finding(
            "warning", label, detail, "Its author should state is_container or skip_container_guards."
        )

    readiness = assess(scope, backend, probe(provider))
    status, reason = readiness.probed
    if status != "ready":
        steps = " ".join(map(str, provider.setup_instructions() or ()))
        yield Finding(failure, label, reason or f"Its status is {status}.", steps or _SET_UP)
    if readiness.fault:
        yield Finding.of(readiness.fault, "warning", f"{label}: doctor_checks()", tell_vendor)
    for ok, what, detail in readiness.checks:
        if ok:
            yield Finding("ok", label, f"{what}: {detail}" if detail else what)
        elif status == "ready" or detail != reason:
            yield Finding(failure, label, f"Check failed: {what}", detail or _SET_UP)
