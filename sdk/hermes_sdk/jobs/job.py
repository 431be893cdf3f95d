"""One job: what callers are told of it, and what the host keeps."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from hermes_sdk._waiting import Holding
from hermes_sdk.errors import InputError
from hermes_sdk.jobs.directory import LONGEST_LOG, TAIL, JobDirectory, Process
from hermes_sdk.jobs.line import Line, Sight, Size

_LAST_OFFSET = 1 << 53
"""No log is this long, and a larger number would overflow in the sandbox."""
_DISK_IS_FULL = (
    "The disk with the sandbox's temporary directory was full, so this job's log stops at byte {:,}. "
    "Later output is missing, and the job's own writes may have failed too. Delete some files there."
)
_LOG_IS_FULL = (
    f"The log is full at {LONGEST_LOG >> 20} MiB. Of later output, only the last {TAIL >> 20} MiB is kept."
)


@dataclass(frozen=True)
class JobInfo:
    """A job, as it was when it was last looked at.

    Attributes:
        id: What the other calls know it by.
        command: What it runs.
        running: Whether it still does.
        exit_code: None while it runs, and when it vanished without one, as in a restart of the sandbox.
        output_bytes: The size of its log.
        killed: Whether `kill` ended it.
        tty: Whether it has a terminal.
        stdin: Whether it takes input, on a terminal or on a pipe.
        waiting_for_input: It has read all that was written, and is asleep until there is more.
        matched: In the result of a `wait`, the text that its pattern matched.
        notices: What its output does not say, such as that the disk was full.
    """

    id: str
    command: str
    running: bool = True
    exit_code: int | None = None
    output_bytes: int = 0
    killed: bool = False
    tty: bool = False
    stdin: bool = False
    waiting_for_input: bool = False
    matched: str | None = None
    notices: tuple[str, ...] = ()


class Job:
    def __init__(
        self, info: JobInfo, process: Process, directory: JobDirectory, line: Line | None, size: Size
    ) -> None:
        self.info = info
        self.process = process
        self.directory: JobDirectory | None = directory
        """None once its sandbox has ended. `kept` is then all that is left of its output."""
        self.kept = b""
        self.line = line
        self.input_closed = False
        self.written_at = self.read_to = 0
        """Where the output stood at the last write, and how far it has been read."""
        self.writing = threading.RLock()
        self.polling = threading.Lock()
        self.polled_at = 0.0
        """When the last whole look at its files began, of those that waits took."""
        self.size = size
        self.sizes = [(0, size)]
        """Each size of its terminal that no screen has taken yet, with the offset from which it held."""
        self.companion: Any = None
        """What a session keeps for it."""
        self._writes = 0
        self._lost_from: int | None = None
        self.lock = threading.Lock()

    def update(self, **changes: Any) -> None:
        with self.lock:
            self.info = replace(self.info, **changes)

    def look(self, until: Collection[str] = (), offset: int = 0, seconds: float = 0) -> Sight | None:
        """Asks whatever holds its input. None where only the job's files can tell."""
        return self._see(lambda line: line.look(until, offset, seconds))

    def is_seen_live(self, until: Collection[str] = (), offset: int = 0, seconds: float = 0) -> bool:
        """Looks, and says whether that makes a look at its files needless."""
        return bool(self.look(until, offset, seconds) and (line := self.line) and line.is_live)

    def look_and_read(self, offset: int, limit: int) -> tuple[JobInfo, bytes]:
        """The job, and output that is no older than that. It is one round trip, unless there is much."""
        directory, offset = self.directory, min(offset, _LAST_OFFSET)
        most = min(limit, directory.longest_part if directory else 0)
        sight = self._see(lambda line: line.peek(offset, most))
        # Another thread may learn of the job's end meanwhile, when this output is not yet all.
        info = self.info
        if sight and sight.data is not None:
            waiting, data = sight.waiting and info.waiting_for_input, sight.data
            info = replace(info, running=True, waiting_for_input=waiting, output_bytes=sight.output_bytes)
        elif directory and self.can_be_reported:
            (_, code, lost_from, size), data = directory.report_and_read(self.process, offset, most)
            self.absorb(code, lost_from, size)
            info = replace(info, running=info.running and code == "running", output_bytes=int(size))
        else:
            return info, self.read(offset, limit)
        return info, data + self.read(offset + most, limit - most) if len(data) == most < limit else data

    @property
    def can_be_reported(self) -> bool:
        """False once it has vanished, since a report would wait for its exit code again."""
        return bool(self.directory) and (self.info.running or self.info.exit_code is not None)

    def _see(self, ask: Callable[[Line], Sight | None]) -> Sight | None:
        line, writes = self.line, self._writes
        if sight := ask(line) if line else None:
            with self.lock:
                if self.line:
                    size = max(sight.output_bytes, self.info.output_bytes)
                    # What one thread saw before another's write says nothing about now.
                    waiting = sight.waiting and writes == self._writes
                    self.info = replace(self.info, output_bytes=size, waiting_for_input=waiting)
            self._note_loss(sight.lost_from)
        return sight

    def absorb(self, code: str, lost_from: str, size: str) -> None:
        """Takes in a report on its files."""
        with self.lock:
            self.info = replace(self.info, output_bytes=int(size))
            if self.info.running and code != "running":
                self.process = self.process._replace(identity="")  # its number may soon be another's
                self.end(exit_code=None if code == "lost" else int(code))
        self._note_loss(None if lost_from == "-" else int(lost_from))

    def end(self, **changes: Any) -> None:
        line, self.line = self.line, None
        self.info = replace(self.info, running=False, waiting_for_input=False, **changes)
        if line:
            line.release()

    def read(self, offset: int, limit: int) -> bytes:
        line, directory = self.line, self.directory
        if line and (data := line.read(offset, limit)) is not None:
            return data
        return (
            directory.read(self.info.id, offset, limit) if directory else self.kept[offset : offset + limit]
        )

    def write(self, data: bytes) -> JobInfo:
        with Holding(self.writing):
            if (before := self.open_line().write(data)) is None:
                raise self.has_ended()
            with self.lock:
                self.written_at, self._writes = before, self._writes + 1
                self.info = replace(self.info, waiting_for_input=False)
        return replace(self.info, output_bytes=before, waiting_for_input=False)

    def gap(self) -> range:
        """The output between the end of a full log and the newest, which reads as NULs."""
        return range(0) if self._lost_from is None else range(self._lost_from, self.info.output_bytes - TAIL)

    def open_line(self) -> Line:
        if not self.info.stdin:
            raise InputError(
                f"{self.info.id} takes no input.", hint="Start it with tty=True, or stdin=True for a pipe."
            )
        if not (line := self.line):
            raise self.has_ended()
        if self.input_closed:
            raise InputError(f"The input of {self.info.id} was closed.", hint="Start another job.")
        return line

    def has_ended(self) -> InputError:
        return InputError(f"{self.info.id} has ended, so it takes no input.", hint="Read what it printed.")

    def require_terminal(self) -> None:
        if not self.info.tty:
            raise InputError(f"{self.info.id} has no terminal.", hint="Start it with tty=True.")

    def _note_loss(self, lost_from: int | None) -> None:
        if lost_from is not None and self._lost_from is None:
            self._lost_from = lost_from
            notice = _LOG_IS_FULL if lost_from >= LONGEST_LOG else _DISK_IS_FULL.format(lost_from)
            self.update(notices=(*self.info.notices, notice))
