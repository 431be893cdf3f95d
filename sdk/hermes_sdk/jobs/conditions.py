"""What ends a wait for a job: its exit, its asking for input, new output, or a pattern in that."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, get_args

from hermes_sdk._waiting import raise_if_cancelled
from hermes_sdk.errors import InputError
from hermes_sdk.files.receive import require_range
from hermes_sdk.jobs.job import Job, JobInfo

Until = Literal["exit", "input", "output"]

_PIECE = 1 << 20
_LONGEST_MATCH = 2000
"""Text is searched in windows of twice this, as a pattern such as `.*x` is quadratic in a line's length."""
_OVERLAP = 8 * _LONGEST_MATCH
_GRACE_SECONDS = 2
"""How long the search of what has already been printed may overrun the wait's time."""
_INVISIBLE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[]P][^\a\x1b]*(?:\a|\x1b\\)|[ -/]*[0-OQ-Z\\^-~])|\0")
_LINE_END = re.compile(rb"\r+\n?")


def visible(data: bytes) -> str:
    """Without escapes, and with each redraw of a line on a line of its own."""
    return _LINE_END.sub(b"\n", _INVISIBLE.sub(b"", data)).decode("utf-8", "replace")


class Condition:
    def __init__(
        self,
        job: Job,
        timeout: float | None,
        until: Until,
        pattern: str | None,
        offset: int | None,
        mask: Callable[[str], str] = str,
    ) -> None:
        """Output is masked before it is searched, or a pattern could match a part of a credential."""
        _check(timeout, until, offset)
        self.job = job
        self.deadline = math.inf if timeout is None else time.monotonic() + timeout
        self.events = [until, *(["output"] if pattern is not None else [])]
        self.outcome: JobInfo | None = None
        self._until = until
        self._pattern = None if pattern is None else _compiled(pattern)
        self._mask = mask
        self._seen = job.read_to if offset is None else offset
        self._searched = job.written_at if offset is None else offset
        self._recent = b""

    @property
    def offset(self) -> int:
        """Output beyond this is of interest."""
        if not self._pattern:
            return self._seen
        return min(self._seen, self._searched) if self._until == "output" else self._searched

    def is_met(self) -> bool:
        """Goes by the last look at the job."""
        info = self.job.info
        matched = self._search(self._pattern, info.output_bytes) if self._pattern else None
        holds = {"input": info.waiting_for_input, "output": info.output_bytes > self._seen}.get(self._until)
        if holds or matched is not None or not info.running:
            self.outcome = replace(info, matched=matched)
        return bool(self.outcome)

    def _search(self, pattern: re.Pattern[str], end: int) -> str | None:
        while self._searched < end and not self._is_overdue():
            if self._searched in (gap := self.job.gap()):
                self._searched = gap.stop
            piece = self.job.read(self._searched, _PIECE)
            self._searched += len(piece) or _PIECE
            data = self._recent + piece
            text = self._mask(visible(data))
            # From the start of a line, so that ^ stays true.
            self._recent = data[data.find(b"\n", -_OVERLAP) + 1 :][-_OVERLAP:] if data[_OVERLAP:] else data
            for start in range(0, len(text), _LONGEST_MATCH):
                found = pattern.search(text, start, start + 2 * _LONGEST_MATCH)
                # The end of a window is no end of a line. Nor is that of a piece: the next one overlaps it.
                found = found and pattern.match(text, found.start())
                if found and (found.end() < len(text) or self._searched >= end):
                    return found[0][: 2 * _LONGEST_MATCH]
                if self._is_overdue():
                    break
        return None

    def _is_overdue(self) -> bool:
        raise_if_cancelled()
        return time.monotonic() > self.deadline + _GRACE_SECONDS


def _check(timeout: float | None, until: str, offset: int | None) -> None:
    if until not in get_args(Until):
        raise InputError(f"A wait cannot last until {until!r}.", hint='Use "exit", "input" or "output".')
    if timeout is not None and (not isinstance(timeout, int | float) or math.isnan(timeout)):
        raise InputError(f"The timeout must be a number of seconds or None, not {timeout!r}.")
    require_range(0 if offset is None else offset, 0)


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        if not isinstance(pattern, str) or not pattern:
            raise re.error("it must be text, and not empty")
        return re.compile(pattern, re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(
            f"The pattern {pattern!r} is not a regular expression: {error}.",
            hint="Put a backslash before each of ( ) [ ] ? * + that stands for itself.",
        ) from None
