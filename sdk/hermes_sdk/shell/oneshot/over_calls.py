"""One-shot commands over an API that runs a line to its end, and may carry only text."""

import binascii
import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from hermes_sdk._waiting import Task, Waiting, poll_seconds
from hermes_sdk.errors import BackendError, ConnectionLost
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.frames import new_command_id, random_tag
from hermes_sdk.shell.oneshot.staging import LASTING_FILES, Staging, library, staging_failed
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request
from hermes_sdk.shell.snippets import sweep_as, sweep_script
from hermes_sdk.shell.stream import StreamEnded

Answer = tuple[bytes, int]
Call = Callable[[str, float], Answer]
"""Runs POSIX shell code within a time, and gives its output and exit code."""

ANY_LENGTH = 1 << 21
"""The size of a call's code, where it travels as input and not as an argument."""
_INLINE_BYTES = 24_000
"""Up to this size both files come with the report, as scripts/oneshot_call.sh has it."""
_SMALLEST_PIECE = 4096
_GRACE_SECONDS = 10
_NOT_FETCHED = "The command ran, but its output could not be fetched."


class NoReport(BackendError):
    """The vendor's call ended, but not with the report that our shell code prints."""

    def __init__(self, output: bytes, code: int) -> None:
        said = output[-500:].decode("utf-8", "replace").strip()
        self.quotation = f" The backend said: {said}" if said else ""
        super().__init__(
            f"The backend ended with {code} and did not report how the command ended. It may have run."
            + self.quotation,
            hint="The backend must run its command in a POSIX shell, and return all that it prints.",
        )
        self.output, self.code = output, code


def ends_unless_cancelled(call: Task[object], seconds: float, request: Request) -> bool:
    """Waits for a vendor's blocking call, which was given `seconds`."""
    deadline = time.monotonic() + seconds + _GRACE_SECONDS
    while not call.finished.wait(poll_seconds()):
        if request.cancel.is_set():
            return False
        if time.monotonic() > deadline:
            raise ConnectionLost(
                "The backend ignored the timeout, and the command may still be running.",
                may_have_run=True,
                hint="Report this to the backend's vendor.",
            )
    return True


class CallRunner:
    in_step = True

    def __init__(self, call: Call, mark: str, max_bytes: int = ANY_LENGTH) -> None:
        self.mark = mark
        self._call = call
        self._tag = random_tag()
        self._room = max(max_bytes - len(library("oneshot_call.sh")) - 512, 1024)
        self._piece = 1 << 20
        self._users: set[str] = set()
        self.used = False

    def run(self, setup: str, request: Request) -> Outcome:
        request.start_clock()
        command_id = new_command_id(self.mark)
        staging, batch = Staging(setup, request, self._room), ""
        try:
            for statement in staging:
                if len(to_bytes(batch + statement)) > self._room:
                    self._ask(command_id, batch)
                    batch = ""
                    if reason := request.reason_to_stop():
                        self._remove(command_id)
                        return Outcome(reason)
                batch += statement
        except BackendError:
            raise
        except BaseException:
            self._remove(command_id)
            raise
        seconds = max(request.deadline - time.monotonic(), 0.01)
        request.deadline = math.inf  # a watchdog in the sandbox keeps it from here on
        call = f"hermes_call {command_id} {seconds:.3f} {staging.size} {_second_file(request)}"
        code = self._program(command_id, batch + call)
        outcome = None
        self._users.update(filter(None, [request.user]))
        try:
            outcome = self._complete(command_id, code, math.ceil(seconds + STOP_SECONDS), request)
        finally:
            if request.user and not (outcome and outcome.ending == "exited"):
                self._sweep_as(request.user, command_id)
        return outcome

    def close(self) -> None:
        if self.used:
            self.used = False
            self._sweep_other_users()
            self._call(f"(\n{sweep_script()}hermes_sweep {self.mark}\n)", STOP_SECONDS)

    def _sweep_other_users(self) -> None:
        for user in self._users.copy():
            self._sweep_as(user, self.mark)

    def _sweep_as(self, user: str, mark: str) -> None:
        with Waiting(), suppress(BackendError, StreamEnded):  # the sandbox may be gone
            self._call(f"{sweep_as(user, mark)} </dev/null", STOP_SECONDS)

    def _complete(self, command_id: str, code: str, seconds: int, request: Request) -> Outcome:
        """Makes the call that runs the command. A cancel stops that with a second call."""
        abandoned = threading.Event()  # cancels a `run` that is async
        call = Task(lambda: self._call(code, seconds), "call", cancel=abandoned)
        try:
            ended = ends_unless_cancelled(call, seconds, request)
        except KeyboardInterrupt:
            self._stop(command_id, call)
            abandoned.set()
            raise
        if not (ended or self._stop(command_id, call)):
            abandoned.set()
            notice = "The backend could not stop the command. It may still be running."
            return Outcome("cancelled", notices=[notice])
        outcome = self._read_report(command_id, request, *call.result())
        if outcome.ending == "timed_out" and not ended:
            outcome.ending = "cancelled"
        return outcome

    def _stop(self, command_id: str, call: Task[Answer]) -> bool:
        stop = Task(lambda: self._ask(command_id, f"hermes_stop {command_id}"), "stop")
        if stopped := call.finished.wait(_GRACE_SECONDS):
            stop.finished.wait(_GRACE_SECONDS)  # the call ends with its shell, whose children may take longer
        return stopped

    def _read_report(self, command_id: str, request: Request, output: bytes, code: int) -> Outcome:
        found = re.search(rb"%b (\w+) -(\w*) (\d+) (\d+)" % self._tag.encode(), output)
        if not found:
            raise staging_failed() if f"{self._tag}-unstaged".encode() in output else NoReport(output, code)
        self.used = True
        sizes = int(found[3]), int(found[4])
        second = request.errors or Capture(sizes[1])
        if sum(sizes) <= _INLINE_BYTES:
            files = self._blocks(output[found.end() :])
            if tuple(map(len, files)) != sizes:
                raise BackendError("The command ran, but the backend damaged its output.")
            for capture, data in zip((request.output, second), files, strict=True):
                if data:
                    capture.write(data)
        else:
            try:
                self._fetch_into(request.output, command_id, "output", sizes[0])
                self._fetch_into(second, command_id, _second_file(request), sizes[1])
            except BackendError as error:
                if not error.message.startswith(_NOT_FETCHED):  # or its hint would have the user run it again
                    error.message = f"{_NOT_FETCHED} {error.message}"
                    error.args = (error.message,)
                raise
            finally:
                with suppress(BackendError):  # files left in /tmp are no reason to lose the result
                    self._remove(command_id)
        if not found[1].isdigit():
            raise BackendError(
                "The command ran, but its output could not be stored.", hint="Make room in /tmp."
            )
        outcome = Outcome(
            "timed_out" if b"k" in found[2] else "exited", int(found[1]), begun=b"b" in found[2]
        )
        outcome.state = b"" if request.errors else second.data()
        return outcome

    def _fetch_into(self, capture: Capture, command_id: str, name: str, size: int) -> None:
        head = size if capture.listener else min(size, capture.limit // 2)
        tail = max(head, size - (capture.limit - capture.limit // 2))
        for piece in self._fetch(command_id, name, 0, head):
            capture.write(piece)
        capture.skip(tail - head)
        for piece in self._fetch(command_id, name, tail, size):
            capture.write(piece)

    def _fetch(self, command_id: str, name: str, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            size = min(self._piece, end - start)
            blocks = self._blocks(self._ask(command_id, f"hermes_fetch {name} {start} {size}"))
            if blocks and len(blocks[0]) == size:
                start += size
                yield blocks[0]
            elif size > _SMALLEST_PIECE:  # the service cuts long output
                self._piece = max(size // 4, _SMALLEST_PIECE)
            else:
                raise BackendError(_NOT_FETCHED, hint=LASTING_FILES)

    def _blocks(self, output: bytes) -> list[bytes]:
        try:
            return [binascii.a2b_base64(block) for block in output.split(self._tag.encode())[1:-1:2]]
        except binascii.Error:
            return []

    def _remove(self, command_id: str) -> None:
        self._ask(command_id, 'rm -rf "$hs_dir"')

    def _ask(self, command_id: str, code: str) -> bytes:
        return self._call(self._program(command_id, code), 2 * STOP_SECONDS)[0]

    def _program(self, command_id: str, code: str) -> str:
        """In a subshell, in case the vendor's own shell lives on."""
        start = f"set +eux; hs_tag={self._tag}\n{library('oneshot_call.sh')}hermes_directory {command_id}"
        return f"(\n{start}\n{code}\n) </dev/null"


def _second_file(request: Request) -> str:
    """Besides its output, a command leaves the shell's state, and a process its stderr."""
    return "errors" if request.errors else "state"
