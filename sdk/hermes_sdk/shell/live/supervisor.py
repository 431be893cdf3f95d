"""The host's side of scripts/supervisor.bash."""

import binascii
import time
from functools import cache

from hermes_sdk._waiting import poll_seconds
from hermes_sdk.shell.connection import Connection
from hermes_sdk.shell.frames import Item
from hermes_sdk.shell.live.pipes import DirectPipes
from hermes_sdk.shell.live.relatives import possible_relatives, supervisors
from hermes_sdk.shell.quoting import ascii_word
from hermes_sdk.shell.request import STOP_SECONDS
from hermes_sdk.shell.snippets import one_line, script, sweep_script
from hermes_sdk.shell.stream import StreamEnded

_RELAY_TURNS = 256
"""Commands that one relay serves."""
_SHORT_REQUEST = 4000
"""Bytes that fit any pipe, so that writing them cannot block."""
_SHORT_MESSAGE = 32_000
"""Bytes that a stream takes while nobody reads at its far end."""


@cache
def _program(sweep: str) -> bytes:
    loop, driver = ascii_word(one_line("loop.bash")), ascii_word(script("worker.bash"))
    code = (sweep + script("sweep.bash") + script("supervisor.bash")).encode()
    return b"hs_loop=%b hs_driver=%b\n%b" % (loop, driver, code)


def _message(kind: bytes, body: bytes = b"", data: bytes = b"") -> bytes:
    return b"%b%09d%b%b" % (kind, len(body), body, data)


class Supervisor:
    """It obeys in order, so a request may follow a renewal without waiting for its end."""

    def __init__(self, connection: Connection, mark: str, pipes: DirectPipes | None, text_only: bool) -> None:
        self.mark = mark
        """The start of HERMES_COMMAND_ID in every process below this supervisor."""
        self.pipe = 3
        """The output pipe of the current command."""
        self.renewing = True
        self.gave_up = False
        """It ended in a renewal, and so has read no later request."""
        self.is_direct = pipes is not None
        """Its pipes are opened from here, so a renewal must be awaited."""
        self._connection = connection
        self._fresh: bool | None = None
        """Whether the last renewal brought a new worker. None before the first."""
        self._pipes = pipes
        self._text_only = text_only
        self._turns = 0
        self._early: list[Item] = []

    def start(self, earlier_mark: str) -> None:
        """Its program travels with the first request. `earlier_mark` is that of the supervisor before it."""
        turns, decode = 0 if self._pipes else _RELAY_TURNS, "base64 -d" if self._text_only else "cat"
        program = f"hs_mark={self.mark} hs_turns={turns} hs_decode='{decode}' ".encode()
        program += _program(sweep_script())
        # bash reads a script from a pipe byte by byte, and `read -N` in blocks.
        self._connection.hold(b'IFS= read -r -N %d hs_code; eval "$hs_code"\n%b' % (len(program), program))
        if earlier_mark:  # a supervisor that was killed could not end its command
            self._connection.hold(_message(b"s", earlier_mark.encode()))
        if self.is_direct:
            self._connection.write(b"")
            self.await_worker()
            supervisors.add(self._connection.pid)

    def await_worker(self) -> bool:
        """Waits for the end of a renewal. True when the worker is a new one."""
        deadline = time.monotonic() + 2 * STOP_SECONDS
        while self.renewing:
            if time.monotonic() > deadline:
                raise StreamEnded("the shell did not start")
            self._follow_renewal(poll_seconds())
        return bool(self._fresh)

    def catch_up(self) -> None:
        """Takes what has arrived of a renewal, so that a connection that was lost since shows."""
        while self.renewing and self._follow_renewal(0):
            pass

    def _follow_renewal(self, timeout: float) -> bool:
        """Whether anything arrived. What precedes the renewal's end comes from the old pipes."""
        items = self._connection.receive(timeout)
        for index, (kind, payload) in enumerate(items):
            self.gave_up |= kind == b"Q"
            if kind == b"R":
                self._early, self.renewing, self._fresh = items[index + 1 :], False, payload == b"1"
                self._open_pipes()
                break
        return bool(items)

    def _open_pipes(self) -> None:
        try:
            if self._pipes:
                self._pipes.open()
        except OSError as error:
            raise StreamEnded(str(error)) from error

    def send(self, kind: bytes, body: bytes = b"") -> None:
        self._connection.write(_message(kind, body))

    def request(self, code: bytes, *, with_input: bool, whole_input: bytes | None = None) -> None:
        is_short = len(code) <= _SHORT_REQUEST
        if self._pipes and is_short and not with_input:
            try:
                return self._pipes.request(b"%09d%b" % (len(code), code))
            except OSError as error:
                raise StreamEnded(str(error)) from error
        messages = _message(b"i") * with_input + _message(b"r" if is_short else b"l", code)
        if whole_input is not None:
            messages += (self._piece(whole_input, b"") if whole_input else b"") + _message(b"e")
        # Old output may hold a renewal up until we read it, which we cannot while a write blocks.
        if self.renewing and self._fresh is not None and len(messages) > _SHORT_MESSAGE:
            self.await_worker()
        return self._connection.write(messages)

    def feed(self, piece: bytes, receipt: bytes) -> None:
        self._connection.write(self._piece(piece, receipt))

    def _piece(self, piece: bytes, receipt: bytes) -> bytes:
        # The leading byte tells the supervisor that the whole piece has arrived.
        data = b"." + (binascii.b2a_base64(piece) if self._text_only else piece)
        return _message(b"f", b"%d %d %b" % (self.pipe, len(data), receipt), data)

    def receive(self, timeout: float) -> list[Item]:
        if self.renewing:
            self._follow_renewal(timeout)
            if not self._early:
                return []
        if self._early:
            items, self._early = self._early, []
            return items
        if self._pipes:
            return self._connection.frames.feed(self._pipes.receive(timeout))
        return self._connection.receive(timeout)

    def next_pipe(self) -> None:
        """No process holds the current pipe any more."""
        self.pipe = 7 - self.pipe
        self._turns += 1
        if not self._pipes and self._turns >= _RELAY_TURNS - 2:
            self.renew()

    def renew(self) -> None:
        """Asks for new pipes, and for a new worker if it died."""
        self.renewing = True
        if self._pipes:
            self._pipes.close()
        self.send(b"n", b"%d" % self.pipe)
        self.pipe, self._turns = 3, 0

    def close(self, *, politely: bool) -> None:
        pid, likely = self._connection.pid, b" "
        if self._pipes:
            self._pipes.close()
            likely += b" ".join(b"%d" % each for each in possible_relatives(pid))
        try:
            self._connection.close(_message(b"q", likely) if politely else b"", STOP_SECONDS / 3)
        finally:
            if self._pipes:
                supervisors.discard(pid)
