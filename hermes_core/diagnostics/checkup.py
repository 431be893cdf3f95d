"""Doctor: could commands run as configured, and if not, what to do."""

from dataclasses import replace

from hermes_core.config import Launch, Scope, examine
from hermes_core.config.secrets import hide
from hermes_core.diagnostics.backends import known_secrets
from hermes_core.diagnostics.findings import Finding
from hermes_core.diagnostics.managed import managed_findings
from hermes_core.diagnostics.providers import NOT_CHECKED, backend_findings, backend_label, plugin_findings
from hermes_core.diagnostics.settings import setting_findings
from hermes_core.plugins import discover
from hermes_core.sessions.planning import network
from hermes_sdk import HermesError

_LIVE = "Live command"
_WHERE_AM_I = "uname -n; id -un; pwd"


def doctor(launch: Launch, *, live: bool = False) -> list[Finding]:
    """Creates no sandbox unless `live`. Wrong settings are findings, never exceptions."""
    try:
        scope = examine(launch)
    except HermesError as error:
        return [Finding.of(error, "error", "Settings", "Correct the command line.")]
    catalog = discover(scope)
    findings = [
        Finding("ok", "Profile", f"{scope.profile} ({scope.home})"),
        *managed_findings(scope, catalog.secret_keys()),
        *setting_findings(scope, catalog),
    ]
    # With part of the settings missing, the backend that is left is not the one that was meant.
    if not any(problem.stops_commands for problem in scope.problems):
        choice = scope.leaf("terminal.backend")
        findings.append(Finding("ok", "Selected backend", f"{choice.value}, from {choice.origin}"))
        if rule := network.described(scope):
            findings.append(Finding("ok", "Network", f"{rule} From {scope.leaf(network.SETTING).origin}."))
        elif idle := network.idle_lists(scope):
            findings.append(Finding("warning", "Network", idle, "Set that, or remove the lists."))
        # A plugin's wrong setting also stops its backend, and once is enough to say so.
        said = {finding.detail for finding in findings if finding.level == "error"}
        findings += plugin_findings(catalog)
        findings += [f for f in backend_findings(scope, catalog) if f.detail not in said]
        if live:
            findings = _with_live_run(scope, findings)
    secrets = known_secrets(scope, catalog)
    return [replace(f, detail=hide(f.detail, secrets), remedy=hide(f.remedy, secrets)) for f in findings]


def _with_live_run(scope: Scope, findings: list[Finding]) -> list[Finding]:
    outcome = _run_a_command(scope.launch)
    if outcome.level == "ok":  # a command that ran outweighs a check that says it cannot
        label = backend_label(scope.get("terminal.backend"))
        findings = [
            replace(f, level="warning") if (f.level, f.label) == ("error", label) else f for f in findings
        ]
    return [*(f for f in findings if f.label != NOT_CHECKED), outcome]


def _run_a_command(launch: Launch) -> Finding:
    from hermes_core.sessions import open_session

    remedy = "Try `hermes run true` to see the failure."
    try:
        with open_session(launch=launch) as session:
            result = session.run(_WHERE_AM_I, timeout=60)
    except HermesError as error:
        return Finding.of(error, "error", _LIVE, remedy)
    lines = result.output.splitlines()
    if result.exit_code != 0 or len(lines) < 3:
        detail = f"On {result.backend}, `{_WHERE_AM_I}` ended with {result.exit_code}: {result.output[-300:]}"
        return Finding("error", _LIVE, detail.strip(), remedy)
    host, user, directory = lines[0], lines[-2], lines[-1]
    ran = f"It ran on {result.backend}: host {host}, user {user}, in {directory}."
    return Finding("ok", _LIVE, " ".join([ran, *result.notices]))
