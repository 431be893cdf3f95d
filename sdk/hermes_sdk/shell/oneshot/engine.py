"""Carries the directory, the exports and bash's functions from one shell to the next."""

from dataclasses import replace
from shlex import quote

from hermes_sdk.errors import BackendError
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.request import Outcome, Request, Runner, directory_gone, no_such_directory
from hermes_sdk.shell.snippets import change_directory, mark_daemons, return_to_directory
from hermes_sdk.shell.state import Dump, ShellState, Variables, differences, export_statements
from hermes_sdk.shell.unattended import without_terminal


def resume(state: ShellState, given: Variables, mark: str, *, enter: bool, alone: bool = True) -> str:
    """Code that gives a new shell the directory and the exports. It exits if it cannot."""
    directory = return_to_directory(state.cwd, alone=alone)
    if state.must_enter:
        directory = f"{change_directory(state.cwd)} || exit 1"
    return f"{mark_daemons(mark)}{directory * enter}\n{export_statements({**given, **state.exports})}"


def override(request: Request) -> str:
    """Code that applies a call's own directory and variables."""
    directory = f"{change_directory(request.cwd)} || exit 1\n" if request.cwd else ""
    return directory + export_statements(request.env or {})


def redefine(state: ShellState) -> str:
    """Code that brings back the rest of the state, if the new shell is bash."""
    # The traps were the old shell's, and one of them reports to a supervisor.
    code = f"shopt -s extglob; trap() {{ :; }}; eval {quote(state.script)}; unset -f trap"
    return f'[ -z "${{BASH_VERSION:-}}" ] || eval {quote(code)}\n'


class OneShotEngine:
    def __init__(self, runner: Runner, cwd: str, given: Variables, state: ShellState | None) -> None:
        self.cwd = cwd
        self._runner = runner
        self._given = dict(given)
        self._state = state
        self.enters_first_directory = True

    @property
    def in_step(self) -> bool:
        return self._runner.in_step

    def state(self) -> ShellState | None:
        return self._state

    def losses(self) -> list[str]:
        return []

    def inject(self, variables: Variables) -> None:
        self._given.update(variables)

    def close(self) -> None:
        self._runner.close()

    def run(self, request: Request) -> Outcome:
        outcome = self._runner.run(self._setup(request), request)
        if outcome.ending == "exited" and not outcome.begun:
            if outcome.status == 1:
                raise no_such_directory(request.cwd or self.cwd)
            raise BackendError(
                f"The command did not run: its shell ended with {outcome.status} first.",
                hint="The sandbox needs the POSIX tools on its PATH, and room for more processes.",
            )
        if outcome.ending == "exited" and not request.internal:
            self._absorb(outcome, request)
        return outcome

    def _setup(self, request: Request) -> str:
        state = self._state or ShellState(self.cwd, must_enter=True)
        enter = bool(self._state) or self.enters_first_directory
        start = without_terminal() + resume(state, self._given, self._runner.mark, enter=enter)
        rest = redefine(state) if state.script else ""
        return f"{start}{rest}__hermes_home=$PWD\n{override(request)}__hermes_last={state.status}"

    def _absorb(self, outcome: Outcome, request: Request) -> None:
        """Takes on what the command changed."""
        old = self._state or ShellState(self.cwd)
        fields = outcome.state.split(b"\0")
        if len(fields) != 6:  # its shell was killed or replaced
            if self._state:
                self._state = replace(old, status=outcome.exit_code, must_enter=False)
            return
        before, after, cwd, gone, home, functions = fields
        changes = differences(Dump(before).exports, Dump(after).exports)
        for name in (*(request.env or ()), *(["OLDPWD"] if request.cwd else ())):
            changes.pop(name, None)
        self.cwd = to_text(home if request.cwd else cwd)
        self._state = ShellState(self.cwd, {**old.exports, **changes}, to_text(functions), outcome.exit_code)
        if gone and not request.cwd:
            outcome.notices.append(directory_gone(self.cwd))
