"""What the table needs of a job that takes input, whichever way that input reaches it."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from hermes_sdk.errors import InputError

LONGEST_READ = 1 << 20
PATIENCE = 10
"""How many seconds a write waits for a job that takes none of it."""
_LARGEST = 1000


class Size(NamedTuple):
    rows: int
    columns: int

    @classmethod
    def checked(cls, size: object) -> "Size":
        if not (
            isinstance(size, tuple | list)
            and len(size) == 2
            and all(type(count) is int and 0 < count <= _LARGEST for count in size)
        ):
            raise InputError(
                f"{size!r} is not a terminal's size.",
                hint=f"Give rows and columns, each from 1 to {_LARGEST}.",
            )
        return cls(*size)


class Sight(NamedTuple):
    """A running job, as seen from its input."""

    output_bytes: int
    waiting: bool = False
    hides_input: bool = False
    """Its terminal reads a line with echo off, as for a password."""
    readers: Collection[str] = ()
    """The names of the programs that are waiting, where that is known."""
    programs: Collection[str] = ()
    """The names of all that the job's own shell has started."""
    cwd: str = ""
    lost_from: int | None = None
    """Where the log stopped taking output."""
    data: bytes | None = None
    """After a `peek`, the output that was asked for, unless only the log has it."""


class Line(Protocol):
    """None or False from any of these means that the job has ended, or is about to."""

    notice: str
    """What it cannot do, if anything."""
    is_live: bool
    """Whether `look` itself waits, and answers only while the job runs."""

    def look(self, until: Collection[str] = (), offset: int = 0, seconds: float = 0) -> Sight | None:
        """May take up to `seconds` if nothing in `until` holds: "input", or "output" beyond `offset`."""

    def peek(self, offset: int, limit: int) -> Sight | None:
        """A look that does not wait, and then a read of up to `LONGEST_READ` bytes, in one round trip."""

    def read(self, offset: int, limit: int) -> bytes | None:
        """None also where only the log has the output."""

    def write(self, data: bytes) -> int | None:
        """The size of the output just before."""

    def close_input(self) -> bool: ...

    def resize(self, size: Size) -> bool: ...

    def release(self) -> None:
        """Frees what is held for the job."""


def not_reading(accepted: int, total: int) -> InputError:
    return InputError(
        f"The job has taken no input for {PATIENCE} s. It was sent {accepted:,} of {total:,} bytes.",
        hint="Send the rest when it waits for input again.",
    )
