"""What a command gave."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    output: str
    """stdout and stderr, merged in order, with credentials masked."""
    exit_code: int
    """124 when it timed out and 130 when it was cancelled; the two flags tell those from a command's own."""
    timed_out: bool
    cancelled: bool
    truncated: bool
    total_bytes: int
    cwd: str
    """Where the next command will run."""
    notices: list[str]
    backend: str
    duration: float

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
