"""The host's side of scripts/supervisor.bash."""

import binascii
import time
from functools import cache

from hermes_sdk._waiting import POLL_SECONDS
from hermes_sdk.shell.connection import Connection
from hermes_sdk.shell.frames import Item
from hermes_sdk.shell.live.pipes import DirectPipes
from hermes_sdk.shell.quoting import ascii_word
from hermes_sdk.shell.request import STOP_SECONDS
from hermes_sdk.shell.snippets import one_line, script, sweep_script
from hermes_sdk.shell.stream import StreamEnded

_RELAY_TURNS = 256
"""Commands that one relay serves."""
_SHORT_REQUEST = 4000
"""Bytes that fit any pipe, so that writing them cannot block."""


@cache
def _program() -> bytes:
    loop, driver = ascii_word(one_line("loop.bash")), ascii_word(script("worker.bash"))
    code = (sweep_script() + script("sweep.bash") + script("supervisor.bash")).encode()
    return b"hs_loop=%b hs_driver=%b\n%b" % (loop, driver, code)


class Supervisor:
    def __init__(self, connection: Connection, mark: str, pipes: DirectPipes | None, text_only: bool) -> None:
        self.mark = mark
        """The start of HERMES_COMMAND_ID in every process below this supervisor."""
        self.pipe = 3
        """The output pipe of the current command."""
        self.renewing = True
        self._connection = connection
        self._pipes = pipes
        self._text_only = text_only
        self._turns = 0
        self._early: list[Item] = []

    def start(self) -> bool:
        """False when the sandbox turns out unable to run it."""
        turns, decode = 0 if self._pipes else _RELAY_TURNS, "base64 -d" if self._text_only else "cat"
        program = f"hs_mark={self.mark} hs_turns={turns} hs_decode='{decode}' ".encode() + _program()
        # bash reads a script from a pipe byte by byte, and `read -N` in blocks.
        self._connection.write(b'IFS= read -r -N %d hs_code; eval "$hs_code"\n%b' % (len(program), program))
        return self.await_worker() is not None

    def await_worker(self) -> bool | None:
        """Waits for the end of a renewal. True when the worker is a new one."""
        deadline = time.monotonic() + 2 * STOP_SECONDS
        while time.monotonic() < deadline:
            items = self._connection.receive(POLL_SECONDS)
            for index, (kind, payload) in enumerate(items):
                if kind == b"U":
                    return None
                if kind == b"R":
                    self._early, self.renewing = items[index + 1 :], False
                    self._open_pipes()
                    return payload == b"1"
        raise StreamEnded("the shell did not start")

    def _open_pipes(self) -> None:
        try:
            if self._pipes:
                self._pipes.open()
        except OSError as error:
            raise StreamEnded(str(error)) from error

    def send(self, kind: bytes, body: bytes = b"", data: bytes = b"") -> None:
        self._connection.write(b"%b%09d%b%b" % (kind, len(body), body, data))

    def request(self, code: bytes, *, with_input: bool) -> None:
        if with_input:
            self.send(b"i")
        if len(code) > _SHORT_REQUEST:
            self.send(b"l", code)
        elif self._pipes and not with_input:
            try:
                self._pipes.request(b"%09d%b" % (len(code), code))
            except OSError as error:
                raise StreamEnded(str(error)) from error
        else:
            self.send(b"r", code)

    def feed(self, piece: bytes, receipt: bytes) -> None:
        # The leading byte tells the supervisor that the whole piece has arrived.
        data = b"." + (binascii.b2a_base64(piece) if self._text_only else piece)
        self.send(b"f", b"%d %d %b" % (self.pipe, len(data), receipt), data)

    def receive(self, timeout: float) -> list[Item]:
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
        """Asks for new pipes, and for a new worker if it died. `await_worker` must follow."""
        self.renewing = True
        if self._pipes:
            self._pipes.close()
        self.send(b"n", b"%d" % self.pipe)
        self.pipe, self._turns = 3, 0

    def close(self, *, politely: bool) -> None:
        if self._pipes:
            self._pipes.close()
        self._connection.close(b"q000000001." if politely else b"", STOP_SECONDS / 3)
