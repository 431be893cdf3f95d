"""Bytes out of a sandbox, in pieces of base64, so that any transport carries them in flat memory."""

import binascii
from collections.abc import Callable
from typing import TYPE_CHECKING

from hermes_sdk.errors import FileError
from hermes_sdk.files.checksum import DEFINE_CHECKSUM, Checksum
from hermes_sdk.files.remote import Incomplete, run_script

if TYPE_CHECKING:
    from hermes_sdk.shell.base import ShellEnvironment

_LARGEST_PIECE = 2 << 20
_SMALLEST_PIECE = 512
_PAGE = 65536  # files in /sys claim the size of a page, whatever they hold

_PIECE = """
[ -e "$path" ] || fail "no such file"
[ ! -d "$path" ] || fail "it is a directory"
[ -f "$path" ] || fail "it is not a regular file"
[ -r "$path" ] || fail "permission denied"
command -v base64 >/dev/null || fail "the sandbox has no base64 program"
piece() { { [ "$offset" = 0 ] || dd bs=1 skip="$offset" count=0 2>/dev/null; } && head -c "$length"; }
set -- $(ls -lLdn "$path")
echo "$1 $5"
{ { piece <"$path" || echo '<unreadable>' >&3; } | base64; } 3>&1
"""


class Receiver:
    """Reads one file. `size` and `mode` are as they were at the last piece."""

    def __init__(self, environment: "ShellEnvironment", path: str, action: str) -> None:
        self._environment = environment
        self._path = path
        self._action = action
        self._piece_size = _LARGEST_PIECE
        self.size = 0
        self.mode = 0

    def copy(self, write: Callable[[bytes], object], progress: Callable[[int, int], None] | None) -> None:
        """The whole file as it was at the start. What is appended meanwhile is left out."""
        data = self.piece(0, _LARGEST_PIECE)
        whole = len(data) < self._piece_size
        total = len(data) if whole else max(self.size, len(data))
        checksum = Checksum()
        while True:
            write(data)
            checksum.update(data)
            if progress:
                progress(checksum.size, total)
            if checksum.size >= total or not data:
                break
            data = self.piece(checksum.size, total - checksum.size)
        if not whole and (checksum.size < total or not checksum.matches(self._checksum(total))):
            raise FileError(
                f"Cannot {self._action}: it changed meanwhile.", hint="Try again when it is complete."
            )

    def piece(self, offset: int, length: int) -> bytes:
        """At most `length` bytes. A backend that cuts long output gets asked for less."""
        while True:
            asked = min(length, self._piece_size)
            try:
                return self._fetch(offset, asked)
            except Incomplete:
                if asked <= _SMALLEST_PIECE:
                    raise
                self._piece_size = asked // 4

    def _fetch(self, offset: int, length: int) -> bytes:
        answer = run_script(
            self._environment, self._action, _PIECE, path=self._path, offset=offset, length=length
        )
        header, _, text = answer.partition(b"\n")
        if b"<unreadable>" in text:
            raise FileError(f"Cannot {self._action}: reading failed.", hint="Check the file in the sandbox.")
        try:
            permissions, size = header.split()
            self.size = int(size)
            self.mode = sum(256 >> bit for bit, letter in enumerate(permissions[1:10]) if letter in b"rwxst")
            data = binascii.a2b_base64(text.replace(b"\n", b""), strict_mode=True)
            if self.size > _PAGE and len(data) < min(length, self.size - offset):
                raise ValueError("part of it is missing")
            return data
        except ValueError as error:
            message = f"Cannot {self._action}: the backend altered the output ({error})."
            raise Incomplete(message, hint="It must return a command's output unchanged.") from error

    def _checksum(self, size: int) -> bytes:
        script = DEFINE_CHECKSUM + 'head -c "$size" <"$path" | checksum'
        return run_script(self._environment, self._action, script, path=self._path, size=size)
