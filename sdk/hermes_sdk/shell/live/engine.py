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
_REPORT = "\\__hermes_report\n"
_DIED_IN_SET_UP = "the shell died while it was being set up"


class _OwnRequest(Request):
    """An empty command, for a turn that only runs the engine's own code."""

    def __init__(self) -> None:
        super().__init__("", STOP_SECONDS, Capture(0))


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
            turn = self._attempt(request)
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

    def _attempt(self, request: Request) -> Turn:
        self._find_worker()
        if not isinstance(self._state, _Moment):
            # Going together saves a round trip. But only a checkpoint says how to undo `cwd` and `env`.
            if not (request.cwd or request.env or self._supervisor.is_direct):
                return self._set_up_worker(self._state, request)
            self._set_up_worker(self._state)
        listed = () if request.internal else self._current.changed_by(request.command)
        return self._play(request, *self._overrides(request), listed is None, listed or ())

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
        """Makes sure of a worker with the session's state."""
        self._find_worker()
        if not isinstance(self._state, _Moment):
            self._set_up_worker(self._state)

    def _find_worker(self) -> None:
        """Finds out whether the worker still has the state. If not, a renewal may still be under way."""
        supervisor = self._supervisor
        if not self.in_step:
            raise StreamEnded
        waits = supervisor.is_direct or isinstance(self._state, _Moment)
        if not waits:
            supervisor.catch_up()
        if not supervisor.renewing and any(kind == b"X" for kind, _ in supervisor.receive(0)):
            supervisor.renew()
        if supervisor.renewing and waits and supervisor.await_worker():
            self._lose_worker()

    def _set_up_worker(self, state: ShellState | None, request: Request | None = None) -> Turn:
        """Gives a new worker the state, and runs the request in the same turn."""
        wanted, (before, after) = self.cwd, self._overrides(request) if request else ("", "")
        self._status = state.status if state else self._status
        turn = self._play(
            request or _OwnRequest(),
            self._set_up_code(state) + before,
            after,
            checkpoint=bool(request and not request.internal),
            sets_up=True,
        )
        if not turn.begun:
            self.cwd, self._directory = wanted, b""
            raise turn.failure or (StreamEnded(_DIED_IN_SET_UP) if turn.died else no_such_directory(wanted))
        if len(turn.reports) != 1 + bool(state):
            damaged = StreamEnded("the shell's state did not arrive whole")
            damaged.may_have_run = bool(request)
            raise damaged
        self._baseline = Checkpoint(turn.reports[0])
        self._remains = self._baseline.remains._replace(outputs=self._remains.outputs)
        self._publish()
        if not request:
            self._require_worker(turn)
        return turn

    def _set_up_code(self, state: ShellState | None) -> str:
        """Reports the shell as it starts and as it has taken on the state, or else skips the command."""
        enter = f"{change_directory(self.cwd)} || \\builtin continue"
        if state and not state.must_enter:
            enter = return_to_directory(state.cwd)
        variables = mark_daemons(self._supervisor.mark) + without_terminal() + export_statements(self._given)
        code = f"{variables}{_EXIT_TRAP}{enter}\n{_FORGET_OLDPWD}{_REPORT}"
        if state:
            restore = f"{export_statements(state.exports)}\\builtin eval -- {quote(state.script)}\n"
            code += restore + _EXIT_TRAP + _REPORT
        return code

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

    def _apply(self, code: str) -> None:
        """Runs the engine's own code in the worker, and takes a checkpoint."""
        self._require_worker(self._play(_OwnRequest(), code, "", checkpoint=True))

    def _require_worker(self, turn: Turn) -> None:
        """After a turn of the engine's own."""
        if turn.failure:
            raise turn.failure
        failed = turn.died or turn.dump_lost or not self.in_step
        if failed or (self._supervisor.renewing and self._supervisor.await_worker()):
            raise StreamEnded(_DIED_IN_SET_UP)

    def _play(
        self,
        request: Request,
        before: str,
        after: str,
        checkpoint: bool,
        listed: Collection[str] = (),
        *,
        sets_up: bool = False,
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
            turn.play(code, sets_up=sets_up)
            self.in_step = True
        except StreamEnded as ended:
            ended.may_have_run = not (isinstance(request, _OwnRequest) or self._supervisor.gave_up)
            if turn.status is None:
                raise
        if turn.reports:
            self._current = Checkpoint(turn.reports[-1])
        if turn.dump is not None:
            self._current = Checkpoint(turn.dump)
        elif turn.listing is not None:
            self._current = self._current.amended(listed, turn.listing)
        elif turn.dump_lost:
            self._current.is_behind = True
        if turn.directory and turn.directory != self._directory:
            self._directory, self.cwd = turn.directory, unquote(turn.directory)
        elif not turn.directory and (turn.dump is not None or turn.reports):
            self._directory, self.cwd = b"", self._current.dump.cwd or self.cwd
        return turn
