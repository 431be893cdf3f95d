"""One-shot commands over an API that runs a line to its end, and may carry only text."""

import binascii
import math
import re
import time
from collections.abc import Callable, Iterator

from hermes_sdk.errors import BackendError
from hermes_sdk.shell.frames import random_tag
from hermes_sdk.shell.oneshot.engine import Report
from hermes_sdk.shell.oneshot.pending import PendingCall
from hermes_sdk.shell.oneshot.staging import Staging, library, staging_failed
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import STOP_SECONDS, Request
from hermes_sdk.shell.snippets import sweep_script

Call = Callable[[str, float], tuple[bytes, int]]
"""Runs POSIX shell code within a time, and gives its output and exit code."""

_INLINE_BYTES = 24_000
"""Up to this size the output and the state come with the report, as scripts/oneshot_call.sh has it."""
_SMALLEST_PIECE = 4096


class NoReport(BackendError):
    """The vendor's call ended, but not with the report that our shell code prints."""

    def __init__(self, output: bytes, code: int) -> None:
        said = output[-500:].decode("utf-8", "replace").strip()
        super().__init__(
            f"The backend ended with {code} and did not report how the command ended. It may have run."
            + (f" The backend said: {said}" if said else ""),
            hint="The backend must run its command in a POSIX shell, and return all that it prints.",
        )
        self.output, self.code = output, code


class CallRunner:
    in_step = True

    def __init__(self, call: Call, mark: str, max_bytes: int) -> None:
        self._call = call
        self._mark = mark
        self._tag = random_tag()
        self._room = max(max_bytes - len(library("oneshot_call.sh")) - 512, 1024)
        self._piece = 1 << 20
        self._used = False

    def run(self, command_id: str, setup: str, request: Request) -> Report:
        started_at = time.monotonic()
        staging, batch = Staging(setup, request, self._room), ""
        try:
            for statement in staging:
                if len(to_bytes(batch + statement)) > self._room:
                    self._ask(command_id, batch)
                    batch = ""
                    if reason := request.reason_to_stop(started_at):
                        self._remove(command_id)
                        return Report(reason)
                batch += statement
        except BackendError:
            raise
        except BaseException:
            self._remove(command_id)
            raise
        seconds = max(request.timeout - (time.monotonic() - started_at), 0.01)
        code = self._program(command_id, f"{batch}hermes_call {command_id} {seconds:.3f} {staging.size}")
        limit = math.ceil(seconds + STOP_SECONDS)
        call = PendingCall(lambda: self._call(code, limit))
        answer = call.wait(limit, request.cancel, lambda: self._ask(command_id, f"hermes_stop {command_id}"))
        if answer is None:
            return Report(
                "cancelled", notice="The backend could not stop the command. It may still be running."
            )
        report = self._read_report(command_id, request, *answer)
        if report.ending == "timed_out" and call.cancelled:
            report.ending = "cancelled"
        return report

    def close(self) -> None:
        if self._used:
            self._used = False
            self._call(f"(\n{sweep_script()}hermes_sweep {self._mark}\n)", STOP_SECONDS)

    def _read_report(self, command_id: str, request: Request, output: bytes, code: int) -> Report:
        found = re.search(rb"%b (\w+) -(\w*) (\d+) (\d+)" % self._tag.encode(), output)
        if not found:
            raise staging_failed() if f"{self._tag}-unstaged".encode() in output else NoReport(output, code)
        self._used = True
        sizes = int(found[3]), int(found[4])
        if sum(sizes) <= _INLINE_BYTES:
            files = self._blocks(output[found.end() :])
            if tuple(map(len, files)) != sizes:
                raise BackendError("The command ran, but the backend damaged its output.")
            if files[0]:
                request.output.write(files[0])
            state = files[1]
        else:
            try:
                self._fetch_output(command_id, request, sizes[0])
                state = b"".join(self._fetch(command_id, "state", 0, sizes[1]))
            finally:
                self._remove(command_id)
        if not found[1].isdigit():
            raise BackendError(
                "The command ran, but its output could not be stored.", hint="Make room in /tmp."
            )
        return Report("timed_out" if b"k" in found[2] else "exited", int(found[1]), b"b" in found[2], state)

    def _fetch_output(self, command_id: str, request: Request, size: int) -> None:
        capture = request.output
        head = size if capture.listener else min(size, capture.limit // 2)
        tail = max(head, size - (capture.limit - capture.limit // 2))
        for piece in self._fetch(command_id, "output", 0, head):
            capture.write(piece)
        capture.skip(tail - head)
        for piece in self._fetch(command_id, "output", tail, size):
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
                raise BackendError(
                    "The command ran, but its output could not be fetched.",
                    hint="Files in the sandbox's /tmp must last from one call to the next.",
                )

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
