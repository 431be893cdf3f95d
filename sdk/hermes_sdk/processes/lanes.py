"""Processes in a sandbox that has no perl, but that a second stream reaches: a stream for each call."""

import threading
from collections.abc import Callable
from contextlib import suppress

from hermes_sdk._waiting import Holding, Task
from hermes_sdk.shell.connection import Connection, no_room_for_processes
from hermes_sdk.shell.frames import OUTPUT
from hermes_sdk.shell.oneshot.over_calls import Answer, CallRunner
from hermes_sdk.shell.oneshot.staging import library
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request
from hermes_sdk.shell.snippets import sweep_script
from hermes_sdk.shell.stream import StreamEnded

_AT_ONCE = 4
"""How many lanes may be opening, and how many are kept for later calls."""
_ROOM = 12
"""How many processes a launch may take, with its relays and its timer."""


class _Launch(str):
    """The code of the call that runs a process, as opposed to one that stages, stops or fetches."""

    command_id: str


class LaneRunner(CallRunner):
    def __init__(self, first: Connection, connect: Callable[[], Connection], mark: str) -> None:
        super().__init__(self._call_on_a_lane, mark)
        self._connect = connect
        self._opening = threading.Semaphore(_AT_ONCE)
        self._lock = threading.Lock()
        self._closed = False
        self._running: dict[str, Connection] = {}
        self._idle = [self._guard(first)]

    def close(self) -> None:
        self._sweep_other_users()
        with self._lock:
            lanes, self._idle, self._closed = self._idle, [], True
        for lane in lanes:
            lane.close(b"exit\n", STOP_SECONDS / 3)

    def _complete(self, command_id: str, code: str, seconds: int, request: Request) -> Outcome:
        launch = _Launch(code)
        launch.command_id = command_id
        return super()._complete(command_id, launch, seconds, request)

    def _stop(self, command_id: str, call: Task[Answer]) -> bool:
        """Its own lane's shell is idle, and needs no fork. The process may have left room for no other."""
        stop = f"hermes_directory {command_id}; hermes_stop {command_id}"
        with self._lock, suppress(StreamEnded):
            if lane := self._running.get(command_id):
                lane.write(f"{library('oneshot_call.sh')}{{ {stop}; }} </dev/null >/dev/null 2>&1\n".encode())
        return call.finished.wait(STOP_SECONDS / 3) if lane else super()._stop(command_id, call)

    def _forget(self, command_id: str) -> None:
        with self._lock:
            self._running.pop(command_id, None)

    def _guard(self, lane: Connection) -> Connection:
        """A lane that loses the host ends our processes. stderr stays: containerd ends stdin with it."""
        farewell = f'hermes_sweep {self.mark}; printf "\\036%sQ\\037" "$hs_tag"'
        traps = f"exec 9>&2; trap '{farewell}' EXIT; trap exit HUP TERM\n"
        lane.write(f"{sweep_script()}{traps}".encode())
        return lane

    def _call_on_a_lane(self, code: str, seconds: float) -> Answer:
        lane, output = self._take(), bytearray()
        launched = code.command_id if isinstance(code, _Launch) else ""
        report = 'printf "\\036%sD%s\\037" "$hs_tag" $?'
        # In the background, so that the lane's shell notices the end of its input.
        call = f"{{ {code} 2>&1; {report}; }} 9>&- 2>/dev/null &"
        if launched:  # asked before the first fork, whose failure would end the lane
            call = f'if hermes_has_room {_ROOM}; then {call} else printf "\\036%sF\\037" "$hs_tag"; fi'
        program = to_bytes(f"{call}\n")
        if lane.program == "live":  # bash reads a script from a pipe byte by byte, and `read -N` in blocks
            program = b'LC_ALL=C IFS= read -r -N %d hs_code; eval "$hs_code"\n%b' % (len(program), program)
        try:
            lane.write(program)
            if launched:
                self._running[launched] = lane
            for kind, payload in lane.items(seconds):
                if kind != OUTPUT:
                    break
                output += payload
            if kind not in (b"D", b"F"):
                raise StreamEnded
        except BaseException as error:
            if isinstance(error, StreamEnded):
                error.may_have_run = True
            self._forget(launched)
            lane.close()
            raise
        self._forget(launched)
        self._give_back(lane)
        if kind == b"F":
            raise no_room_for_processes()
        return bytes(output), int(payload)

    def _take(self) -> Connection:
        with Holding(self._opening):
            while lane := self._next_idle():
                with suppress(StreamEnded):
                    lane.receive(0)
                    return lane
                lane.close()
            return self._guard(self._connect())

    def _next_idle(self) -> Connection | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def _give_back(self, lane: Connection) -> None:
        with self._lock:
            if not self._closed and len(self._idle) < _AT_ONCE:
                self._idle.append(lane)
                return
        with suppress(StreamEnded):
            lane.write(b"trap - EXIT; exit\n")
        lane.close()
