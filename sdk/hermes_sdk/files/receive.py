"""Bytes out of a sandbox, piece by piece, so that memory stays flat."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import FileError, InputError
from hermes_sdk.files.checksum import DEFINE_CHECKSUM, FIND_PROGRAM, Checksum
from hermes_sdk.files.flow import BLOCK, Flow
from hermes_sdk.files.native import DEFINE_ABSOLUTE, SMALL, FileApi, api_path
from hermes_sdk.files.remote import MAKE_SCRATCH, MUST_EXIST, run_script, unique_name
from hermes_sdk.files.send import FIND_SCRATCH, remove_scratch, removed_on_failure

_PIECE_SIZE = 4 << 20
_LAST_OFFSET = (1 << 62) - 1

_LOOK = f"""{MUST_EXIST}
[ ! -d "$path" ] || fail "it is a directory"
[ -f "$path" ] || fail "it is not a regular file"
[ -r "$path" ] || fail "permission denied"
set -- $(ls -lLdn "$path")
{FIND_PROGRAM}echo "$1 $5 $program"
"""
_READ = """
# Files in /proc and /sys claim a size of 0 or of one page, whatever they hold.
[ "$length" != 0 ] && { [ "$offset" -lt "$5" ] || [ "$5" -le 65536 ]; } || exit 0
{ [ "$offset" = 0 ] || dd bs=1 skip="$offset" count=0 2>/dev/null || fail "seeking failed"
head -c "$length"; } <"$path"
"""
# `head -c` would copy 8 KB at a time. The offset is a whole number of blocks, and the end may overshoot.
_READ_BLOCKS = f"""
exec 3>&1
errors=$(dd bs={BLOCK} skip="$skip" count="$count" <"$path" 2>&1 >&3) || fail "${{errors%%
*}}"
"""
# A file API reads whole files, so a range is copied first. Without room for that, nothing is printed.
_OFFER = f"""{DEFINE_CHECKSUM}{DEFINE_ABSOLUTE}
if [ $(($5 - offset)) -le {SMALL} ]; then echo inline; {_READ}
elif [ "$offset" = 0 ] && [ "$5" -le "$length" ]; then echo whole; checksum <"$path" && absolute "$path"
else echo range; fi
"""
_COPY = f"""{DEFINE_CHECKSUM}{DEFINE_ABSOLUTE}
({MAKE_SCRATCH} ({_READ}) >"$scratch/data" && checksum <"$scratch/data" && absolute "$scratch/data") || :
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
        self._api = FileApi.of(environment, action, user)
        self._piece_size = self._api.piece_size if self._api else _PIECE_SIZE
        self._program = b""
        self._guard = ""
        self._first: bytes | None = None
        self.size = 0
        self.mode = 0

    def begin(self) -> bool:
        """Fetches the first piece for `copy`. False for a directory, which so needs no call of its own."""
        with suppress(IsADirectoryError):
            self._first = self.piece(0, self._piece_size)
        return self._first is not None

    def copy(self, write: Callable[[bytes], object], progress: Callable[[int, int], None] | None) -> None:
        """The whole file as it was at the start. What is appended meanwhile is left out."""
        data = self.piece(0, self._piece_size) if self._first is None else self._first
        whole = len(data) < self._piece_size
        total = len(data) if whole else max(self.size, len(data))
        checksum = Checksum(self._program)

        def take(data: bytes) -> None:
            for part in _parts(data := data[: total - checksum.size]):
                write(part)
            checksum.update(data)
            if progress:
                progress(checksum.size, total)

        take(data)
        if checksum.size < total and not self._api and runtime_of(self._environment).streams:
            skip, count = checksum.size // BLOCK, math.ceil((total - checksum.size) / BLOCK)
            words = {"path": self._path, "skip": skip, "count": count}
            flow = Flow(self._environment, self._action, _READ_BLOCKS, self._user, **words)
            flow.receive(lambda block: take(block) if checksum.size < total else None)
        while data and checksum.size < total:
            take(data := self.piece(checksum.size, min(total - checksum.size, self._piece_size)))
        if not whole and (checksum.size < total or not self._still_starts_with(checksum)):
            raise FileError(
                f"Cannot {self._action}: it changed meanwhile.", hint="Try again when it is complete."
            )

    def at_most(self, largest: int) -> bytes | None:
        """The whole file, or None if it is larger. Nothing then leaves the sandbox."""
        self._guard = f'[ "$5" -le {largest} ] || exit 0\n'
        data = b"".join(self.pieces(0, largest + 1))
        return data if max(self.size, len(data)) <= largest else None

    def pieces(self, offset: int, length: int | None) -> Iterator[bytes]:
        """A range, as far as the file reaches."""
        offset = min(offset, _LAST_OFFSET)
        end = offset + (_LAST_OFFSET if length is None else length)
        while True:
            yield from _parts(data := self.piece(offset, min(end - offset, self._piece_size)))
            offset += len(data)
            if len(data) < self._piece_size or offset == end:
                return

    def piece(self, offset: int, length: int) -> bytes:
        if self._api and length > SMALL:
            return self._piece_by_api(self._api, offset, length)
        return self._look(_READ, offset=offset, length=length)

    def _piece_by_api(self, api: FileApi, offset: int, length: int) -> bytes:
        way, _, answer = self._look(_OFFER, offset=offset, length=length).partition(b"\n")
        if way == b"inline":
            return answer
        if way == b"whole":
            with suppress(FileError):  # it has changed since, or the API has other rights. A copy will do.
                return self._verified(api, answer)
        name = unique_name("part")
        with removed_on_failure(self._environment, FIND_SCRATCH, None, scratch_name=name):
            if answer := self._look(_COPY, offset=offset, length=length, scratch_name=name):
                data = self._verified(api, answer)
        remove_scratch(self._environment, FIND_SCRATCH, None, scratch_name=name)
        return data if answer else self._look(_READ, offset=offset, length=length)

    def _verified(self, api: FileApi, offer: bytes) -> bytes:
        printed, _, name = offer.partition(b"\n")
        if not (path := api_path(name)):
            raise FileError(f"Cannot {self._action}: the path {name!r} is not UTF-8.", hint="Rename it.")
        checksum = Checksum(self._program)
        checksum.update(data := api.read(path))
        if not checksum.matches(printed):
            raise FileError(
                f"Cannot {self._action}: the data arrived damaged.",
                hint="Try again. If it stays so, report it to the backend's vendor.",
            )
        return data

    def _look(self, script: str, **words: object) -> bytes:
        """Notes the file's size and mode, and returns what `script` then prints."""
        header, _, rest = self._run(_LOOK + self._guard + script, **words).partition(b"\n")
        permissions, size, self._program = header.split()
        self.size = int(size)
        self.mode = sum(256 >> bit for bit, letter in enumerate(permissions[1:10]) if letter in b"rwxst")
        return rest

    def _still_starts_with(self, checksum: Checksum) -> bool:
        """Most files have not grown, and those are summed faster without `head`."""
        scripts = ('checksum <"$path"', 'head -c "$size" <"$path" | checksum')
        return any(
            checksum.matches(self._run(DEFINE_CHECKSUM + script, size=checksum.size))
            for script in scripts[self.size != checksum.size :]
        )

    def _run(self, script: str, **words: object) -> bytes:
        return run_script(self._environment, self._action, script, None, self._user, path=self._path, **words)


def _parts(data: bytes) -> Iterator[bytes]:
    """A file API's pieces are larger than callers are promised."""
    return (data[start : start + _PIECE_SIZE] for start in range(0, len(data) or 1, _PIECE_SIZE))


def require_range(offset: int, length: int) -> None:
    if not all(isinstance(count, int) and count >= 0 for count in (offset, length)):
        raise InputError(
            "An offset and a length are whole numbers, and cannot be negative.", hint="Both count bytes."
        )
