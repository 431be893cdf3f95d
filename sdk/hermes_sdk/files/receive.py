"""Bytes out of a sandbox, piece by piece, so that memory stays flat."""

from collections.abc import Callable, Iterator

from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.errors import FileError, InputError
from hermes_sdk.files.checksum import DEFINE_CHECKSUM, Checksum
from hermes_sdk.files.remote import MUST_EXIST, run_script

_PIECE_SIZE = 4 << 20
_LAST_OFFSET = (1 << 62) - 1

_PIECE = f"""{MUST_EXIST}
[ ! -d "$path" ] || fail "it is a directory"
[ -f "$path" ] || fail "it is not a regular file"
[ -r "$path" ] || fail "permission denied"
set -- $(ls -lLdn "$path")
echo "$1 $5"
# Files in /proc and /sys claim a size of 0 or of one page, whatever they hold.
[ "$length" != 0 ] && {{ [ "$offset" -lt "$5" ] || [ "$5" -le 65536 ]; }} || exit 0
{{ [ "$offset" = 0 ] || dd bs=1 skip="$offset" count=0 2>/dev/null || fail "seeking failed"
head -c "$length"; }} <"$path"
"""


class Receiver:
    """Reads one file. `size` and `mode` are as they were at the last piece."""

    def __init__(
        self, environment: ShellEnvironment, path: str, action: str, user: str | None = None
    ) -> None:
        self._environment = environment
        self._path = path
        self._action = action
        self._user = user
        self.size = 0
        self.mode = 0

    def copy(self, write: Callable[[bytes], object], progress: Callable[[int, int], None] | None) -> None:
        """The whole file as it was at the start. What is appended meanwhile is left out."""
        data = self.piece(0, _PIECE_SIZE)
        whole = len(data) < _PIECE_SIZE
        total = len(data) if whole else max(self.size, len(data))
        checksum = Checksum()
        while True:
            write(data)
            checksum.update(data)
            if progress:
                progress(checksum.size, total)
            if checksum.size >= total or not data:
                break
            data = self.piece(checksum.size, min(total - checksum.size, _PIECE_SIZE))
        if not whole and (checksum.size < total or not checksum.matches(self._checksum(total))):
            raise FileError(
                f"Cannot {self._action}: it changed meanwhile.", hint="Try again when it is complete."
            )

    def pieces(self, offset: int, length: int | None) -> Iterator[bytes]:
        """A range, as far as the file reaches."""
        offset = min(offset, _LAST_OFFSET)
        end = offset + (_LAST_OFFSET if length is None else length)
        while True:
            yield (data := self.piece(offset, min(end - offset, _PIECE_SIZE)))
            offset += len(data)
            if len(data) < _PIECE_SIZE or offset == end:
                return

    def piece(self, offset: int, length: int) -> bytes:
        answer = run_script(
            self._environment,
            self._action,
            _PIECE,
            user=self._user,
            path=self._path,
            offset=offset,
            length=length,
        )
        header, _, data = answer.partition(b"\n")
        permissions, size = header.split()
        self.size = int(size)
        self.mode = sum(256 >> bit for bit, letter in enumerate(permissions[1:10]) if letter in b"rwxst")
        return data

    def _checksum(self, size: int) -> bytes:
        script = DEFINE_CHECKSUM + 'head -c "$size" <"$path" | checksum'
        return run_script(
            self._environment, self._action, script, user=self._user, path=self._path, size=size
        )


def require_range(offset: int, length: int) -> None:
    if not all(isinstance(count, int) and count >= 0 for count in (offset, length)):
        raise InputError(
            "An offset and a length are whole numbers, and cannot be negative.", hint="Both count bytes."
        )
