"""What a process starts with: the shell's directory and exports, and perhaps another user."""

from dataclasses import replace
from shlex import quote

from hermes_sdk.errors import BackendError, HermesError, InputError, Unsupported
from hermes_sdk.shell.connection import no_room_for_processes
from hermes_sdk.shell.oneshot.engine import override, redefine, resume
from hermes_sdk.shell.request import Outcome, Request, Runner, no_such_directory
from hermes_sdk.shell.snippets import TOOLS_PATH, script
from hermes_sdk.shell.state import ShellState, Variables
from hermes_sdk.shell.unattended import without_terminal

_NO_DIRECTORY, _CANNOT_SWITCH, _NO_SUCH_USER = 1, 97, 98


def run_process(
    runner: Runner, request: Request, state: ShellState, given: Variables, *, enter: bool, backend: str
) -> Outcome:
    """`enter` is false where the sandbox chooses its own first directory."""
    if not (
        request.internal or request.cwd
    ):  # a process could not tell its caller that the directory is gone
        state = replace(state, must_enter=True)
    setup = resume(state, given, runner.mark, enter=enter, alone=False) + state.umask
    if request.like_shell and state.script:
        setup += redefine(state) + "\\set +ex\n"
    if request.like_shell or not request.internal:
        setup = without_terminal() + setup + state.limits
    if request.user:
        setup += f"{script('user.sh')}hs_path=$PATH; {TOOLS_PATH}hermes_user {request.user}; PATH=$hs_path\n"
        request = replace(request, command=_as_another_user(request.command))
    outcome = runner.run(setup + override(request), request)
    if outcome.ending == "exited" and not outcome.begun:
        raise _why_not(outcome.status, request, state, backend)
    return outcome


def _as_another_user(command: str) -> str:
    # su may reset PATH. Without the chmod, the user could not open /dev/stdout.
    shell = 'PATH=$HERMES_PATH; unset HERMES_PATH; exec "$(command -v bash || echo /bin/sh)" -c '
    switch = f"HERMES_PATH=$PATH exec $hs_switch -c {quote(shell + quote(command))}"
    share = "(chmod a+rw /proc/$$/fd/[012]) 2>/dev/null"
    return f'if [ "$hs_switch" ]; then {share}; {switch}; fi; eval {quote(" " + command)}'


def _why_not(status: int | None, request: Request, state: ShellState, backend: str) -> HermesError:
    if status == _NO_DIRECTORY:
        return no_such_directory(request.cwd or state.cwd)
    if status == _NO_SUCH_USER:
        return InputError(f"The sandbox has no user {request.user!r}.", hint="Create it, or give a user id.")
    if status == _CANNOT_SWITCH:
        return Unsupported(
            f"The {backend} backend cannot run a process as {request.user!r}: it cannot switch users.",
            hint="That takes root in the sandbox, with the right to change users, and `setpriv` or `su`.",
        )
    said = request.errors.text().strip() if request.errors else ""
    if "fork" in said:
        return no_room_for_processes()
    return BackendError(
        f"The process did not run: its shell ended with {status} first. {said}".strip(),
        hint="The sandbox needs the POSIX tools on its PATH, and room for another process.",
    )
