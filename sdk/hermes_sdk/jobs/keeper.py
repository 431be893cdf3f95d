"""The host's side of scripts/job_keeper.pl, which holds a job's terminal or pipes in the sandbox.

A message is its length in 4 bytes, then fields with NULs between them. A request has a verb, two numbers and
data: `look OFFSET SECONDS UNTIL`, `read OFFSET LENGTH`, `peek OFFSET LENGTH`, `write`, `close` or
`resize ROWS COLUMNS`.
"""

import os
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from shlex import quote
from typing import NamedTuple

from hermes_sdk._waiting import pause, poll_seconds, raise_if_cancelled
from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import ConnectionLost
from hermes_sdk.files.remote import run_script
from hermes_sdk.jobs.line import LONGEST_READ, PATIENCE, Sight, Size, not_reading
from hermes_sdk.processes.multiplexer import PIECE, Child, Multiplexer
from hermes_sdk.runtime.streams import StreamRuntime
from hermes_sdk.shell.request import STOP_SECONDS
from hermes_sdk.shell.snippets import script
from hermes_sdk.shell.stream import StreamEnded

_IDLE_LINKS = 3
_PERL_SETTINGS = {"PERL5OPT": "", "PERLIO": "", "PERL_UNICODE": "0", "PERL_BADLANG": "0"}
"""The user's own values are meant for the job, so they are set aside while our perl starts."""
_RUN = (
    "for (map { /^HERMES_OWN_(.*)/ } keys %ENV) "
    '{ delete($ENV{"HERMES_OWN_$_"}) =~ /^=(.*)/s ? $ENV{$_} = $1 : delete $ENV{$_} } '
    "eval delete $ENV{HERMES_PROGRAM}; die $@ if $@"
)


def perl_command(perl: str, *scripts: str) -> str:
    """Shell code that runs the scripts. They travel in a variable, so that `ps` and `pkill -f` miss them."""
    program = quote("".join(map(script, scripts)))
    aside = " ".join(
        f"HERMES_OWN_{name}=${{{name}+=}}${{{name}-}} {name}={value}"
        for name, value in _PERL_SETTINGS.items()
    )
    return f"{aside} HERMES_PROGRAM={program} \\exec {quote(perl)} -e {quote(_RUN)}"


class _Answer(NamedTuple):
    sight: Sight
    unsent: int
    data: bytes


class KeeperLine:
    """Below a multiplexer, links to the keeper stay open. Elsewhere each request is a process."""

    notice = ""

    def __init__(self, environment: ShellEnvironment, perl: str, place: str, pid: str) -> None:
        """`place` is the directory and the job's id, as shell words."""
        self._environment = environment
        self._link_command = f"{perl_command(perl, 'job_link.pl')} {place}"
        self._starting = pid
        """Until the keeper has answered, a link waits for it as long as this process lives."""
        self.is_live = True
        self._multiplexer = _multiplexer_of(environment)
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._ended = False

    def look(self, until: Collection[str] = (), offset: int = 0, seconds: float = 0) -> Sight | None:
        # A process may be holding the only turn.
        seconds = min(seconds, 1 if self._multiplexer else 0.2)
        answer = self._ask("look", offset, round(seconds, 3), " ".join(until).encode())
        return answer.sight if answer else None

    def peek(self, offset: int, limit: int) -> Sight | None:
        answer = self._ask("peek", offset, limit)
        return answer.sight._replace(data=answer.data) if answer else None

    def read(self, offset: int, limit: int) -> bytes | None:
        data = b""
        while answer := self._ask("read", offset + len(data), min(limit - len(data), LONGEST_READ)):
            data += answer.data
            if len(answer.data) < LONGEST_READ:
                return data
        return None

    def write(self, data: bytes) -> int | None:
        before, sent, unsent, moved_at = None, 0, 0, time.monotonic()
        while answer := self._ask("write", data=data[sent : sent + PIECE]):
            before = answer.sight.output_bytes if before is None else before
            if answer.data and (sent := sent + PIECE) >= len(data):
                return before
            if answer.data or answer.unsent != unsent:
                unsent, moved_at = answer.unsent, time.monotonic()
            elif time.monotonic() - moved_at > PATIENCE:
                raise not_reading(sent, len(data))
            pause(0 if answer.data else 0.005)
        return None

    def close_input(self) -> bool:
        return bool(self._ask("close"))

    def resize(self, size: Size) -> bool:
        return bool(self._ask("resize", *size))

    def release(self) -> None:
        with self._lock:
            links, self._idle, self._ended = self._idle, [], True
        for link in links:
            link.close()

    def _ask(self, verb: str, first: float = 0, second: float = 0, data: bytes = b"") -> _Answer | None:
        if self._ended:
            return None
        request = f"{verb}\0{first}\0{second}\0".encode() + data
        request = len(request).to_bytes(4) + request
        command = f"{self._link_command} {self._starting}"
        if self._multiplexer:
            reply = self._over_a_link(self._multiplexer, command, request)
        else:
            reply = run_script(self._environment, "reach the job", command, request)
        self.is_live, self._starting = _is_whole(reply), ""
        if not self.is_live:
            return None
        size, lost, unsent, hides, waiting, readers, programs, cwd, data = reply[4:].split(b"\0", 8)
        sight = Sight(
            int(size),
            waiting == b"1",
            hides == b"1",
            _names(readers),
            _names(programs),
            os.fsdecode(cwd),
            None if lost == b"-1" else int(lost),
        )
        return _Answer(sight, int(unsent), data)

    def _over_a_link(self, multiplexer: Multiplexer, command: str, request: bytes) -> bytes:
        with self._lock:
            link = self._idle.pop() if self._idle else None
        reply, deadline = bytearray(), time.monotonic() + STOP_SECONDS
        try:
            with suppress(StreamEnded):  # the job ended, or went with the connection
                link = link or multiplexer.open(["sh", "-c", command])
                link.write(request)
                while not _is_whole(reply):
                    raise_if_cancelled()
                    if time.monotonic() > deadline or len(reply) > 2 * LONGEST_READ:
                        raise ConnectionLost(
                            "The process that holds the job's input does not answer.",
                            may_have_run=True,
                            hint="It may have been stopped. Kill the job.",
                        )
                    reply += link.receive(poll_seconds())
                with self._lock:
                    if not self._ended and len(self._idle) < _IDLE_LINKS:
                        self._idle.append(link)
                        link = None
            return bytes(reply)
        finally:
            if link:
                link.close()


def _multiplexer_of(environment: ShellEnvironment) -> Multiplexer | None:
    runtime = runtime_of(environment)
    if not isinstance(runtime, StreamRuntime):
        return None
    return runtime.open_beside(lambda way: way if isinstance(way, Multiplexer) else way.close())


def _is_whole(message: bytes | bytearray) -> bool:
    return len(message) > 4 and len(message) == 4 + int.from_bytes(message[:4])


def _names(field: bytes) -> frozenset[str]:
    return frozenset(filter(None, os.fsdecode(field).split("/")))
