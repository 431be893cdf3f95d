"""What a command or a process gave. These values travel from the engine to the caller."""

from dataclasses import asdict, dataclass
from typing import Any

__all__ = ["ExecResult", "Result"]


@dataclass(frozen=True)
class Result:
    """What a command in the shell gave.

    Attributes:
        output: stdout and stderr, merged in order. A session masks credentials in it.
        exit_code: The command's own, or 124 when it timed out and 130 when it was cancelled.
        timed_out: Whether its time ran out, as opposed to its own exit with 124.
        cancelled: Whether it was cancelled, as opposed to its own exit with 130.
        truncated: Whether only the head and the tail of the output were kept.
        total_bytes: How much it printed.
        cwd: Where the next command will run.
        notices: What a model should be told, such as that the sandbox was recreated.
        backend: Where it ran.
        duration: How long it took, in seconds.
    """

    output: str
    exit_code: int
    timed_out: bool
    cancelled: bool
    truncated: bool
    total_bytes: int
    cwd: str
    notices: list[str]
    backend: str = ""
    duration: float = 0.0

    def as_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return asdict(self)


@dataclass(frozen=True)
class ExecResult:
    """What a process beside the shell gave.

    Attributes:
        stdout: Its standard output. A session masks credentials in it.
        stderr: Its standard error, likewise.
        exit_code: The process's own, or 124 when it timed out and 130 when it was cancelled.
        timed_out: Whether its time ran out, as opposed to its own exit with 124.
        cancelled: Whether it was cancelled, as opposed to its own exit with 130.
        truncated: Whether only the head and the tail of either stream were kept.
        notices: What a model should be told, such as that the sandbox was recreated.
        backend: Where it ran.
        duration: How long it took, in seconds.
    """

    stdout: bytes
    stderr: bytes
    exit_code: int
    timed_out: bool
    cancelled: bool
    truncated: bool
    notices: list[str]
    backend: str = ""
    duration: float = 0.0
