"""Joins the user's own terminal to a program on a terminal in the sandbox."""

import math
import os
import re
import select
import signal
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hermes_core.cli.output import report, warn, write_exactly
from hermes_core.sessions import Approval, ApprovalRequest, Session
from hermes_core.sessions.gate import Approve
from hermes_sdk import CommandRefused, ConnectionLost, InputError
from hermes_sdk._waiting import POLL_SECONDS, Task
from hermes_sdk.jobs import JobInfo

TIMED_OUT = 124
_MODE = re.compile(rb"\x1b\[\?([\d;]+)([hl])")
_USUAL_MODES = {b"25": b"h", **dict.fromkeys(b"1 47 1000 1002 1003 1004 1006 1047 1049 2004".split(), b"l")}
"""The cursor, and then the keys, second screen, mouse, focus and paste modes that a program may switch."""


def attach(
    session: Session, command: str, *, cwd: str | None, timeout: float | None, approve: Approve | None
) -> int:
    """Returns the program's exit code. It has no time limit but `timeout`, since a person is there."""
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"The timeout must be a number of seconds above 0, not {timeout!r}.")
    # A sandbox seldom has the description of a newer terminal.
    term = {"TERM": os.environ["TERM"]} if "TERM" in os.environ and not session.traits.is_remote else None
    job = session.jobs.start(command, cwd=cwd, env=term, tty=True, size=_size(), approve=approve)
    for notice in session.take_notices():
        warn(notice)
    attachment = _Attachment(session, job.id, approve)
    try:
        ended = attachment.run(timeout or math.inf)
    except BaseException:
        with suppress(Exception):  # the first error is the one to report
            session.jobs.kill(job.id)
        raise
    for notice in ended.notices:
        warn(notice)
    if attachment.timed_out:
        warn("The command timed out and was stopped. Raise the limit with --timeout.")
        return TIMED_OUT
    if ended.exit_code is None:
        raise ConnectionLost("The program has ended, and its exit code is not known.", may_have_run=True)
    return ended.exit_code


def _size() -> tuple[int, int]:
    for descriptor in (1, 0):
        with suppress(termios.error):
            rows, columns = termios.tcgetwinsize(descriptor)
            if rows and columns:
                return rows, columns
    return 24, 80


class _Attachment:
    """Keys have a thread, and so has the output. Neither can then hold up a signal or the timeout."""

    def __init__(self, session: Session, id: str, approve: Approve | None) -> None:
        self._jobs, self._id, self._approve = session.jobs, id, approve
        self._saved: list[Any] | None = termios.tcgetattr(0) if os.isatty(0) else None
        self._modes: dict[bytes, bytes] = {}
        self.timed_out = False
        self._over = threading.Event()
        self._changing_mode = threading.Lock()

    def run(self, timeout: float) -> JobInfo:
        deadline, size = time.monotonic() + timeout, _size()
        with self._raw():
            output = Task(self._show, "output", cancel=self._over)
            keys = Task(self._type, "keys", cancel=self._over)
            while not output.finished.wait(POLL_SECONDS):
                if keys.error:
                    raise keys.error
                if time.monotonic() > deadline and self._jobs.poll(self._id).running:
                    self.timed_out = True
                    self._jobs.kill(self._id)
                if size != (size := _size()):
                    with suppress(InputError):  # it has just ended
                        self._jobs.resize(self._id, *size)
            self._over.set()
            keys.finished.wait(1)  # or it would take keys that are meant for the next prompt
            return output.result()

    def _show(self) -> JobInfo:
        seen, offset, tail = 0, 0, b""
        while True:
            job = self._jobs.wait(self._id, 1, until="output", offset=seen)
            data, offset = self._jobs.read_bytes(self._id, offset)
            for numbers, state in _MODE.findall(tail + data):
                self._modes.update(dict.fromkeys(numbers.split(b";"), state))
            tail = (tail + data)[-32:]
            write_exactly(data)
            if not (job.running or data):
                return job
            seen = offset if data else job.output_bytes

    def _type(self) -> None:
        while not self._over.is_set():
            if not select.select([0], [], [], POLL_SECONDS)[0]:
                continue
            try:
                if keys := os.read(0, 1 << 16):
                    self._jobs.write(self._id, keys, approve=self._approve and self._ask)
                else:
                    self._jobs.close_input(self._id, approve=self._approve and self._ask)
                    return
            except (CommandRefused, InputError) as error:
                if not self._jobs.poll(self._id).running:
                    return
                if not self._saved:  # nobody is there, and the next line may count on this one
                    raise
                with self._cooked():
                    report(error)

    def _ask(self, request: ApprovalRequest) -> bool | Approval:
        assert self._approve
        with self._cooked():
            return self._approve(request)

    @contextmanager
    def _raw(self) -> Iterator[None]:
        endings = [n for n in (signal.SIGHUP, signal.SIGQUIT) if signal.getsignal(n) == signal.SIG_DFL]
        try:
            for number in endings:
                signal.signal(number, _leave)
            self._set_mode(raw=True)
            yield
        finally:
            self._over.set()
            with suppress(OSError, termios.error):  # the window may be gone
                self._set_mode(raw=False)
                self._undo_modes()
            for number in endings:
                signal.signal(number, signal.SIG_DFL)

    @contextmanager
    def _cooked(self) -> Iterator[None]:
        self._set_mode(raw=False)
        print(file=sys.stderr)
        try:
            yield
        finally:
            self._set_mode(raw=True)

    def _set_mode(self, *, raw: bool) -> None:
        with self._changing_mode:
            if self._saved and raw and not self._over.is_set():
                tty.setraw(0, termios.TCSANOW)
            elif self._saved:
                termios.tcsetattr(0, termios.TCSANOW, self._saved)

    def _undo_modes(self) -> None:
        """A program that was killed has left its modes on."""
        left = [
            b"\x1b[?%b%b" % (mode, usual)
            for mode, usual in _USUAL_MODES.items()
            if self._modes.get(mode, usual) != usual
        ]
        if left and os.isatty(1) and select.select([], [1], [], 1)[1]:
            write_exactly(b"".join(left) + b"\x1b[m")


def _leave(number: int, frame: object) -> None:
    raise SystemExit(128 + number)
