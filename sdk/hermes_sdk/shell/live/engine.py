"""Runs commands in the worker, and rebuilds it from the last checkpoint when it dies."""

import re
from collections.abc import Collection
from shlex import quote
from typing import NamedTuple

from hermes_sdk.errors import BackendError
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.live.checkpoint import Checkpoint
from hermes_sdk.shell.live.remains import Remains
from hermes_sdk.shell.live.supervisor import Supervisor
from hermes_sdk.shell.live.turn import Turn
from hermes_sdk.shell.quoting import ascii_word, unquote
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request, directory_gone, no_such_directory
from hermes_sdk.shell.snippets import change_directory, mark_daemons, return_to_directory
from hermes_sdk.shell.state import ShellState, Variables, differences, export_statements
from hermes_sdk.shell.stream import StreamEnded
from hermes_sdk.shell.unattended import without_terminal

_EXIT_TRAP = "\\builtin trap '{ __hermes_exit; } >/dev/null 2>&1' EXIT\n"
_FORGET_OLDPWD = "\\builtin unset OLDPWD; \\builtin export OLDPWD\n"
_SETS_EXIT_TRAP = re.compile(r"\s(?:EXIT|0)\b")
_RESEND_STATE = "__hermes_saved=()\n"


class _Moment(NamedTuple):
    """The shell between two commands. Other threads read it while the next one runs."""

    baseline: Checkpoint
    current: Checkpoint
    remains: Remains
    cwd: str
    status: int

    def state(self) -> ShellState:
        before, after = self.baseline.dump, self.current.dump
        changed = differences(before.statements, after.statements)
        script = "".join(map(after.redeclare, changed)) + after.rest
        exports = differences(before.exports, after.exports)
        limits = self.remains.changed_limits(self.baseline.remains)
        return ShellState(self.cwd, exports, script, self.status, limits=limits)


class LiveEngine:
    def __init__(self, supervisor: Supervisor, cwd: str, given: Variables, state: ShellState | None) -> None:
        self.cwd = cwd
        self._supervisor = supervisor
        self._given = dict(given)
        self._state: _Moment | ShellState | None = state
        """Anything but a `_Moment` is what a new worker still has to take on."""
        self._baseline = self._current = Checkpoint(b"")
        self._remains = Remains()
        """As the user's last command left them."""
        self._notices: list[str] = []
        self._directory = b""
        self._status = self._count = 0
        self.in_step = True

    def state(self) -> ShellState | None:
        state = self._state
        return state.state() if isinstance(state, _Moment) else state

    def losses(self) -> list[str]:
        return self._remains.losses(self._baseline.remains) if isinstance(self._state, _Moment) else []

    def inject(self, variables: Variables) -> None:
        self._given.update(variables)
        self._prepare()
        self._apply(export_statements(variables))
        self._baseline = self._baseline.amended(variables, self._current.dump)
        self._publish()

    def run(self, request: Request) -> Outcome:
        for _ in range(3):
            self._prepare()
            listed = () if request.internal else self._current.changed_by(request.command)
            turn = self._play(request, *self._overrides(request), listed is None, listed or ())
            # A worker that died before it began the command has provably not run it.
            if turn.begun or turn.stopped or not turn.died:
                break
        else:
            raise BackendError("The shell keeps dying before the command starts.", hint="Check BASH_ENV.")
        exited = turn.begun and turn.status is not None
        if exited and not request.internal:
            self._status = turn.status or 0
            if turn.directory_gone:
                self._notices.append(directory_gone(self.cwd))
        if turn.dump is not None:
            self._remains = self._current.remains
        self._notices += turn.notices
        self._publish()
        if turn.died:
            self._lose_worker()
        if turn.failure:
            raise turn.failure
        if not (exited or turn.stopped):
            raise no_such_directory(request.cwd or self.cwd)
        if exited and turn.dump_lost and not self._checkpoint_again(turn):
            self._notices.append(
                "This command's changes to the shell's variables could not be saved, and may be lost."
            )
        notices, self._notices = self._notices, []
        return Outcome(turn.stopped if turn.stopped and not exited else "exited", turn.status, notices)

    def close(self) -> None:
        self._supervisor.close(politely=self.in_step)

    def _publish(self) -> None:
        self._state = _Moment(self._baseline, self._current, self._remains, self.cwd, self._status)

    def _lose_worker(self) -> None:
        if isinstance(self._state, _Moment):
            self._notices += self.losses()
            self._remains = self._baseline.remains._replace(outputs=self._remains.outputs)
            self._state = self._state._replace(remains=self._remains).state()

    def _overrides(self, request: Request) -> tuple[str, str]:
        """Code that applies a call's own directory and variables, and code that undoes it."""
        before, after = self._remains.reopen_outputs() if self._remains.outputs else "", ""
        if request.cwd:
            before += f"{change_directory(request.cwd)} || \\builtin continue\n"
            after = f"{return_to_directory(self.cwd)}\n{self._current.dump.redeclare('OLDPWD')}"
        if "trap" in request.command and _SETS_EXIT_TRAP.search(request.command):
            # bash undoes the command's redirections before it runs that trap.
            before += "\\exec >&16\n"
            after += "\\exec >/dev/null; __hermes_keep_trap\n"
        if request.env:
            before += export_statements(request.env)
            after += "".join(map(self._current.dump.redeclare, request.env))
        return before, after

    def _prepare(self) -> None:
        """Makes sure of a worker with the session's state, before a command is sent."""
        supervisor = self._supervisor
        if not self.in_step:
            raise StreamEnded
        if not supervisor.renewing and any(kind == b"X" for kind, _ in supervisor.receive(0)):
            supervisor.renew()
        if supervisor.renewing and supervisor.await_worker():
            self._lose_worker()
        if not isinstance(self._state, _Moment):
            self._set_up_worker(self._state)

    def _set_up_worker(self, state: ShellState | None) -> None:
        enter = f"{change_directory(self.cwd)} || \\builtin continue"
        if state and not state.must_enter:
            enter = return_to_directory(state.cwd)
        variables = mark_daemons(self._supervisor.mark) + without_terminal() + export_statements(self._given)
        setup = f"{_RESEND_STATE}{variables}{_EXIT_TRAP}{enter}\n{_FORGET_OLDPWD}"
        wanted = self.cwd
        if not self._apply(setup).begun:
            self.cwd, self._directory = wanted, b""
            raise no_such_directory(wanted)
        self._baseline = self._current
        if state:
            self._apply(
                f"{export_statements(state.exports)}\\builtin eval -- {quote(state.script)}\n{_EXIT_TRAP}"
            )
            self._status = state.status
        self._remains = self._baseline.remains._replace(outputs=self._remains.outputs)
        self._publish()

    def _checkpoint_again(self, turn: Turn) -> bool:
        """Usually a background job wrote into the checkpoint. On new pipes it cannot."""
        if turn.died:
            return False
        try:
            self._prepare()
            self._apply(_RESEND_STATE)
            self._publish()
        except StreamEnded:  # the command's own result is known, and the next one reconnects
            return False
        return True

    def _apply(self, code: str) -> Turn:
        """Runs the engine's own code in the worker, and takes a checkpoint."""
        try:
            turn = self._play(Request("", STOP_SECONDS, Capture(0)), code, "", checkpoint=True)
        except StreamEnded as ended:
            ended.may_have_run = False
            raise
        if turn.failure:
            raise turn.failure
        failed = turn.died or turn.dump_lost or not self.in_step
        if failed or (self._supervisor.renewing and self._supervisor.await_worker()):
            raise StreamEnded("the shell died while it was being set up")
        return turn

    def _play(
        self, request: Request, before: str, after: str, checkpoint: bool, listed: Collection[str] = ()
    ) -> Turn:
        """`listed` names the variables to report when there is no whole checkpoint."""
        self._count += 1
        command_id = b"%b%d." % (self._supervisor.mark.encode(), self._count)
        code = b"__hermes=(%b %d %d %b %b %b %b %b)" % (
            command_id,
            self._status,
            checkpoint,
            b"/dev/null" if request.stdin is None else b'"${__hermes_link[1]}/8"',
            ascii_word(request.command),
            ascii_word(before) if before else b"''",
            ascii_word(after) if after else b"''",
            b"[11]=" + " ".join(listed).encode() if listed else b"",
        )
        turn = Turn(self._supervisor, request, command_id, checkpoint or bool(listed))
        self.in_step = False
        try:
            turn.play(code)
            self.in_step = True
        except StreamEnded as ended:
            ended.may_have_run = True
            if turn.status is None:
                raise
        if turn.dump is not None:
            self._current = Checkpoint(turn.dump)
        elif turn.listing is not None:
            self._current = self._current.amended(listed, turn.listing)
        elif turn.dump_lost:
            self._current.is_behind = True
        if turn.directory and turn.directory != self._directory:
            self._directory, self.cwd = turn.directory, unquote(turn.directory)
        elif not turn.directory and turn.dump is not None:
            self._directory, self.cwd = b"", self._current.dump.cwd or self.cwd
        return turn
