"""Looks for a pattern in a job's output as it grows."""

import re
from collections.abc import Callable

from hermes_sdk.errors import InputError

_PIECE = 1 << 20
_OVERLAP = 1 << 16
"""A match that is longer than this may be missed."""
_INVISIBLE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[]P][^\a\x1b]*(?:\a|\x1b\\)|[ -/]*[0-OQ-Z\\^-~])|[\r\0]"
)


def visible(data: bytes) -> str:
    return _INVISIBLE.sub(b"", data).decode("utf-8", "replace")


class Search:
    def __init__(self, pattern: str, offset: int, mask: Callable[[str], str]) -> None:
        """The text is masked first, or a pattern could spell out a credential."""
        try:
            if not isinstance(pattern, str) or not pattern:
                raise re.error("it must be text, and not empty")
            self._pattern = re.compile(pattern, re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(
                f"The pattern {pattern!r} is not a regular expression: {error}.",
                hint="Put a backslash before each of ( ) [ ] ? * + that stands for itself.",
            ) from None
        self.offset = offset
        """How far it has looked."""
        self._mask = mask
        self._recent = b""

    def advance(self, read: Callable[[int, int], bytes]) -> str | None:
        """Looks at the next piece, and returns the match if there is one."""
        data = read(self.offset, _PIECE)
        self.offset += len(data) or _PIECE
        data = self._recent + data
        # From the start of a line, so that ^ stays true.
        self._recent = data[data.find(b"\n", -_OVERLAP) + 1 :][-_OVERLAP:] if len(data) > _OVERLAP else data
        found = self._pattern.search(self._mask(visible(data)))
        return found[0] if found else None
