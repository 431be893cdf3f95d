"""Carries the directory, the exports and bash's functions from one shell to the next."""

from dataclasses import dataclass
from shlex import quote
from typing import Protocol

from hermes_sdk.shell.frames import random_tag
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.request import Ending, Outcome, Request, no_such_directory
from hermes_sdk.shell.snippets import change_directory, return_to_directory
from hermes_sdk.shell.state import Dump, ShellState, Variables, differences, export_statements


@dataclass
class Report:
    ending: Ending
    status: int | None = None
    begun: bool = True
    state: bytes = b""
    """The file that scripts/command.sh leaves."""
    notice: str = ""


class Runner(Protocol):
    """Gets a command to the sandbox and its output back."""

    in_step: bool

    def run(self, command_id: str, setup: str, request: Request) -> Report: ...

    def close(self) -> None: ...


class OneShotEngine:
    def __init__(
        self, runner: Runner, tag: str, cwd: str, given: Variables, state: ShellState | None
    ) -> None:
        self.cwd = cwd
        self._runner = runner
        self._tag = tag
        self._given = dict(given)
        self._state = state
        self.enters_first_directory = True

    @property
    def in_step(self) -> bool:
        return self._runner.in_step

    def state(self) -> ShellState | None:
        return self._state

    def inject(self, variables: Variables) -> None:
        self._given.update(variables)

    def close(self) -> None:
        self._runner.close()

    def run(self, request: Request) -> Outcome:
        report = self._runner.run(f"{self._tag}{random_tag()}.", self._setup(request), request)
        if report.ending != "exited":
            return Outcome(report.ending, notice=report.notice)
        if not report.begun:
            raise no_such_directory(request.cwd or self.cwd)
        gone = False if request.internal else self._absorb(report, request)
        return Outcome("exited", report.status, gone, report.notice)

    def _setup(self, request: Request) -> str:
        state = self._state or ShellState(self.cwd, must_enter=True)
        lines = []
        if not state.must_enter:
            lines.append(return_to_directory(self.cwd))
        elif self._state or self.enters_first_directory:
            lines.append(f"{change_directory(self.cwd)} || exit")
        lines.append(export_statements({**self._given, **state.exports}))
        if state.script:
            lines.append(
                f'[ -z "${{BASH_VERSION:-}}" ] || {{ shopt -s extglob; eval {quote(state.script)}; }}'
            )
        lines.append("__hermes_home=$PWD")
        if request.cwd:
            lines.append(f"{change_directory(request.cwd)} || exit")
        lines += [export_statements(request.env or {}), f"__hermes_last={state.status}"]
        return "\n".join(lines)

    def _absorb(self, report: Report, request: Request) -> bool:
        """Takes on what the command changed, and says whether its directory is gone."""
        old = self._state or ShellState(self.cwd)
        fields = report.state.split(b"\0")
        if len(fields) != 6:  # its shell was killed or replaced
            if self._state:
                self._state = ShellState(old.cwd, old.exports, old.script, report.status or 0)
            return False
        before, after, cwd, gone, home, functions = fields
        changes = differences(Dump(before).exports, Dump(after).exports)
        for name in (*(request.env or ()), *(["OLDPWD"] if request.cwd else ())):
            changes.pop(name, None)
        self.cwd = to_text(home if request.cwd else cwd)
        self._state = ShellState(self.cwd, {**old.exports, **changes}, to_text(functions), report.status or 0)
        return bool(gone) and not request.cwd
