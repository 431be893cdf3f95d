"""The part of choosing the first directory that only the sandbox can answer."""

from dataclasses import replace

from hermes_core.sessions.backend import starting_directory
from hermes_core.sessions.planning.plan import Plan
from hermes_sdk import ShellEnvironment, ShellState
from hermes_sdk._waiting import raise_if_cancelled
from hermes_sdk.shell.snippets import change_directory

_ENTERED = "entered"


def with_start_resolved(state: ShellState | None, environment: ShellEnvironment) -> ShellState | None:
    """A directory that is relative to the image's own has been resolved by the backend."""
    return replace(state, cwd=environment.cwd) if state and state.cwd.startswith(".") else state


def settle_directory(plan: Plan, environment: ShellEnvironment, state: ShellState | None) -> None:
    """Enters a chosen directory that looks like the host's, if the sandbox has it."""
    is_new = state is None or state.must_enter
    if is_new and starting_directory(plan.backend, plan.scope, plan.cwd) is None:
        wanted = plan.cwd or plan.scope.get("terminal.cwd")
        enter = f"{change_directory(wanted)} 2>/dev/null && unset OLDPWD && echo {_ENTERED} || :"
        if _ENTERED in _run(environment, enter):
            environment.cwd_is_required = True
        else:
            environment.notice(
                f"The sandbox has no directory {wanted}, so commands start in {environment.cwd}."
            )
    elif environment.cwd == ".":
        _run(environment, ":")  # the shell says where that is


def _run(environment: ShellEnvironment, command: str) -> str:
    result = environment.execute(command)
    raise_if_cancelled()
    for notice in result["notices"]:
        environment.notice(notice)
    return str(result["output"])
