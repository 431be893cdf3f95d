"""One request to the worker, from sending it to knowing how it ended."""

import time

from hermes_sdk._waiting import poll_seconds
from hermes_sdk.shell.frames import OUTPUT
from hermes_sdk.shell.live.feeder import Feeder
from hermes_sdk.shell.live.remains import MENDED
from hermes_sdk.shell.live.supervisor import Supervisor
from hermes_sdk.shell.request import STOP_SECONDS, Ending, Request
from hermes_sdk.shell.state import Dump
from hermes_sdk.shell.stream import StreamEnded

_RELEASE_SECONDS = 0.03
"""How long a finished command's pipe may stay open before it is left to a background job."""
_SMALL_INPUT = 1 << 16
"""Up to this much travels with the request, and needs no thread."""


class Turn:
    """The frames, in order: Begun, Done, [State, End,] Free; or, at any point, X for the worker's death.

    A new worker's set-up comes first, and reports with State and End before Begun.
    """

    def __init__(self, supervisor: Supervisor, request: Request, command_id: bytes, checkpoint: bool) -> None:
        self.begun = False
        self.status: int | None = None
        self.directory = b""
        self.directory_gone = False
        self.dump: bytes | None = None
        self.listing: Dump | None = None
        """The variables that were asked for in place of a whole checkpoint."""
        self.dump_lost = False
        """The command is done, and its checkpoint did not arrive whole."""
        self.reports: list[bytes] = []
        """The checkpoints of the set-up that arrived whole."""
        self.died = False
        self.stopped: Ending | None = None
        self.failure: BaseException | None = None
        """Raised by its input, or by Ctrl-C. The command was stopped because of it."""
        self.notices: list[str] = []
        self._supervisor = supervisor
        self._request = request
        self._id = command_id
        self._awaits_state = checkpoint
        self._state: list[bytes] | None = None
        self._state_size = b""
        self._newest_job = b""
        self._free = self._reads_a_file = False
        self._feeder: Feeder | None = None
        self._set_up_by = 0.0
        """While a set-up runs, when it must have ended. The command's own time starts after it."""
        self._waiting_since = 0.0
        """When the command ended or was told to stop."""

    def play(self, code: bytes, *, sets_up: bool) -> None:
        supervisor, request, stdin = self._supervisor, self._request, self._request.stdin
        whole = None
        if not isinstance(stdin, str | bytes | bytearray):
            self._reads_a_file = stdin is not None
        elif len(stdin) <= _SMALL_INPUT:
            whole = b"".join(request.input_pieces(_SMALL_INPUT))
        request.start_clock()
        supervisor.request(code, with_input=stdin is not None, whole_input=whole)
        self._set_up_by = time.monotonic() + 2 * STOP_SECONDS if sets_up else 0
        try:
            if stdin is not None and whole is None and not self._reads_a_file:
                self._feeder = Feeder(supervisor, request, self._id)
            self._follow()
        except KeyboardInterrupt as interrupt:
            self.failure = interrupt
            self._stop("cancelled")
            self._follow()
        finally:
            if self._feeder:
                self._feeder.stop()
        if stdin is not None:
            supervisor.send(b"d")
        if self._free and not self.died:
            supervisor.next_pipe()
        else:
            supervisor.renew()

    def _follow(self) -> None:
        receive, timeout = self._supervisor.receive, min(poll_seconds(), self._request.timeout)
        while True:
            items = receive(timeout)
            for kind, payload in items:
                self._take(kind, payload)
            if self.died:
                return
            if self.status is not None and not self._awaits_state and not self.stopped:
                if self._free or time.monotonic() - self._waiting_since >= _RELEASE_SECONDS:
                    return
                timeout = _RELEASE_SECONDS
            elif self._waiting_since:
                if not items and time.monotonic() - self._waiting_since > STOP_SECONDS:
                    raise StreamEnded(f"the shell did not answer for {STOP_SECONDS:g} s")
            elif self._set_up_by:
                if time.monotonic() > self._set_up_by:
                    raise StreamEnded("the shell did not start")
            elif self._feeder and (failure := self._feeder.error):
                self.failure = failure
                self._stop("cancelled")
            elif reason := self._request.reason_to_stop():
                self._stop(reason)

    def _take(self, kind: bytes, payload: bytes) -> None:
        if kind == OUTPUT:
            if self._state is not None:
                self._state.append(payload)
            elif self.begun:
                self._request.output.write(payload)
        elif kind == b"B":
            self.begun, self._newest_job = True, payload
            if self._set_up_by:
                self._set_up_by = 0
                self._request.start_clock()
            # A file is not read earlier: a command that never began is sent again, and needs all its input.
            if self._reads_a_file:
                self._feeder = Feeder(self._supervisor, self._request, self._id)
        elif kind == b"D":
            status, gone, self.directory = payload.split(b" ", 2)
            self.status, self.directory_gone = int(status), gone != b"0"
            self.dump_lost = self._awaits_state
            self._waiting_since = time.monotonic()
        elif kind == b"F":
            self._free = True
        elif kind == b"S":
            self._state, self._state_size = [], payload
        elif kind == b"E" and self._set_up_by and self.status is None:
            report, self._state = b"".join(self._state or ()), None
            if b"%d" % len(report) == self._state_size:
                self.reports.append(report)
        elif kind == b"E":
            self._take_state()
        elif kind == b"A" and self._feeder:
            self._feeder.acknowledge(payload)
        elif kind == b"N" and payload in MENDED:
            if payload != b"unset" or self._request.cwd or self._request.env:
                self.notices.append(MENDED[payload])
        elif kind == b"X" and not self.died:
            self.died = True
            if self.status is None and not self.stopped:
                self.status = int(payload)

    def _take_state(self) -> None:
        self.dump_lost = False
        if self._state is not None and self._state_size == b"twice":
            both = b"".join(self._state)
            first = both[: len(both) // 2]
            listing = Dump(first)
            self.dump_lost = both != 2 * first or bool(listing.rest)
            self.listing = None if self.dump_lost else listing
        elif self._state is not None:
            dump = b"".join(self._state)
            self.dump_lost = b"%d" % len(dump) != self._state_size
            self.dump = None if self.dump_lost else dump
        self._state, self._awaits_state = None, False
        self._waiting_since = time.monotonic()

    def _stop(self, reason: Ending) -> None:
        self.stopped, self._waiting_since = reason, time.monotonic()
        self._supervisor.send(b"k", b"%b %d %b" % (self._id, self._supervisor.pipe, self._newest_job))
