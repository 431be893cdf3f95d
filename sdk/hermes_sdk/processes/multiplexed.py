"""Runs a process to its end below the multiplexer."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from shlex import quote

from hermes_sdk._waiting import POLL_SECONDS, Task, poll_seconds
from hermes_sdk.errors import QuotaError
from hermes_sdk.processes.multiplexer import PIECE, Child, Multiplexer
from hermes_sdk.shell.frames import new_command_id
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request, unreadable_input
from hermes_sdk.shell.snippets import one_line, sweep_as
from hermes_sdk.shell.stream import StreamEnded

_RELEASE_SECONDS = 0.05
"""How long a finished process's pipes may stay open before they are left to a daemon."""
_SWEEP_SECONDS = 3


class MultiplexedRunner:
    def __init__(self, multiplexer: Multiplexer) -> None:
        self.multiplexer = multiplexer
        self.mark = multiplexer.mark
        self._users: set[str] = set()

    @property
    def in_step(self) -> bool:
        return not self.multiplexer.end

    def run(self, setup: str, request: Request) -> Outcome:
        if request.user:
            self._users.add(request.user)
        process = _Process(self.multiplexer, setup, request)
        try:
            return process.follow()
        except StreamEnded as ended:
            ended.may_have_run = True
            raise
        except BaseException:
            with suppress(StreamEnded):
                process.stop()
            raise
        finally:
            process.child.close()

    def close(self) -> None:
        with suppress(StreamEnded):
            for user in self._users.copy():
                _sweep(partial(self.multiplexer.open, ["sh", "-c", sweep_as(user, self.mark)]))
        self.multiplexer.close()


class _Process:
    def __init__(self, multiplexer: Multiplexer, setup: str, request: Request) -> None:
        self._multiplexer = multiplexer
        self._request = request
        self._outcome = Outcome("exited", begun=False)
        self._early = b""
        self._output_ended = False
        command_id = new_command_id(multiplexer.mark)
        self._marker = command_id.encode()
        data = to_bytes(request.stdin) if isinstance(request.stdin, str) else request.stdin or b""
        whole = [(b"I", data), (b"C", b"")] if isinstance(data, bytes) and len(data) <= PIECE else []
        shell = "sh" if request.internal and not request.like_shell else "bash"
        setup = f"{setup}\n__hermes_command={quote(request.command)}"
        request.start_clock()
        self.child = multiplexer.open([shell, "-c", one_line("process.sh")], command_id, setup, *whole)
        self._feeder = None if whole else Task(self._feed, "input")

    def follow(self) -> Outcome:
        outcome = self._outcome
        while outcome.status is None:
            if self._feeder and (error := self._feeder.error):
                raise error if isinstance(error, StreamEnded) else unreadable_input(error)
            if reason := self._request.reason_to_stop():
                outcome.ending = reason
                self.stop()
                self._await_exit()
            else:
                self._receive(poll_seconds())
        deadline = time.monotonic() + _RELEASE_SECONDS
        while not self._output_ended and (left := deadline - time.monotonic()) > 0:
            self._receive(left)
        return outcome

    def stop(self) -> None:
        """A sweep has to fork, so where the process has filled the sandbox its group goes first."""
        start_sweep = partial(self._multiplexer.sweep, self.child)
        swept = _sweep(start_sweep)
        self.child.send(b"K")
        if not swept:
            time.sleep(POLL_SECONDS)
            _sweep(start_sweep)
        if user := self._request.user:
            _sweep(partial(self._multiplexer.open, ["sh", "-c", sweep_as(user, self._marker.decode())]))

    def _await_exit(self) -> None:
        deadline = time.monotonic() + STOP_SECONDS / 3
        while self._outcome.status is None and time.monotonic() < deadline:
            self._receive(poll_seconds())
        if self._outcome.status is None:
            self._outcome.status = 0
            self._outcome.notices.append("The process could not be stopped. It may still be running.")

    def _receive(self, timeout: float) -> None:
        kind, payload = self.child.next_frame(timeout) or (b"", b"")
        if kind == b"1" and not self._outcome.begun:
            # What precedes the marker comes from the shell's start, such as a BASH_ENV.
            self._early = self._early[-len(self._marker) :] + payload
            _, found, payload = self._early.partition(self._marker)
            self._outcome.begun = bool(found)
        if kind == b"1":
            self._request.output.write(payload)
        elif kind == b"2" and self._request.errors:
            self._request.errors.write(payload)
        elif kind == b"X":
            self._outcome.status = int(payload)
        elif kind == b"E":
            self._output_ended = True

    def _feed(self) -> None:
        if all(map(self.child.feed, self._request.input_pieces(PIECE))):
            self.child.send(b"C")


def _sweep(start: Callable[[], Child]) -> bool:
    """Whether the sweep that `start` begins ran to its end."""
    sweeper, deadline = start(), time.monotonic() + _SWEEP_SECONDS
    try:
        while (left := deadline - time.monotonic()) > 0:
            if (frame := sweeper.next_frame(left)) and frame[0] == b"X":
                return frame[1] == b"0"
        sweeper.send(b"K")
    except QuotaError:
        pass
    finally:
        sweeper.close()
    return False
