"""Bytes into a sandbox: appended to a private file piece by piece, verified, and only then used."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from hermes_sdk._waiting import Task, Waiting
from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import Cancelled, HermesError
from hermes_sdk.files.checksum import DEFINE_CHECKSUM, FIND_PROGRAM, Checksum
from hermes_sdk.files.flow import BLOCK, Flow
from hermes_sdk.files.native import DEFINE_ABSOLUTE, SMALL, FileApi, api_path
from hermes_sdk.files.remote import MAKE_SCRATCH, TEMPORARY, run_script, unique_name

_PIECE_SIZE = 4 << 20

# Sets `scratch` to the directory that MAKE_SCRATCH made in an earlier step.
FIND_SCRATCH = f"""
for base in {TEMPORARY}; do
    scratch=$base/$scratch_name
    [ -d "$scratch" ] && break
done
"""

# A write goes through a symbolic link, as `>` does. The new file starts beside the old, so that mv is atomic.
_BESIDE_TARGET = """
case $path in */) path=$path$name ;; *) [ ! -d "$path" ] || path=$path/$name ;; esac
hops=0
while [ -L "$path" ]; do
    [ $((hops += 1)) -le 40 ] || fail "too many levels of symbolic links"
    link=$(readlink "$path" && echo x) || exit
    link=${link%?x}
    case $link in /*) path=$link ;; *) path=${path%/*}/$link ;; esac
done
scratch=${path%/*}/$scratch_name
"""
_PREPARE_TARGET = """
case $path in */) fail "it is a directory" ;; esac
[ ! -d "$path" ] || fail "it is a directory"
[ ! -e "$path" ] || [ -f "$path" ] || fail "it is not a regular file"
[ ! -e "$path" ] || [ -w "$path" ] || fail "permission denied"
[ -d "${path%/*}/" ] || [ ! -e "${path%/*}" ] || fail "a part of the path is not a directory"
[ -d "${path%/*}/" ] || mkdir -p "${path%/*}" || exit
mkdir -m 700 "$scratch" || exit
"""
_REPLACE_TARGET = """
if [ -e "$path" ]; then
    set -- $(ls -ldn "$path")
    chown "$3:$4" "$scratch/data" 2>/dev/null || chgrp "$4" "$scratch/data" 2>/dev/null
    letters=${1#?} mode=0
    for bit in 256 128 64 32 16 8 4 2 1; do
        case $letters in [rwxst]*) mode=$((mode + bit)) ;; esac
        case $bit$letters in 64[sS]*) mode=$((mode + 2048)) ;; 8[sS]*) mode=$((mode + 1024)) ;; esac
        letters=${letters#?}
    done
    mode=$(printf %o "$mode")
fi
[ -z "$mode" ] || chmod "$mode" "$scratch/data" || exit
mv -f "$scratch/data" "$path"
"""
_APPEND = 'cat >>"$scratch/data" || exit'
# What the service writes is copied, since its file may have another owner and mode than a command's.
_NAME_INBOX = DEFINE_ABSOLUTE + 'absolute "$scratch/piece"'
_APPEND_INBOX = """
[ -f "$scratch/piece" ] || fail "the backend's file API did not deliver the data"
cat "$scratch/piece" >>"$scratch/data" && rm -f "$scratch/piece" || exit
"""
_VERIFY = f"""{DEFINE_CHECKSUM}
found=$(checksum <"$scratch/data") || exit
set -- $found
[ "$1" = "$crc" ] || [ "$1" = "$md5" ] || fail "the data arrived damaged"
"""


class Sender:
    def __init__(
        self,
        environment: ShellEnvironment,
        action: str,
        progress: Callable[[int, int], None] | None = None,
        total: int = 0,
        user: str | None = None,
    ) -> None:
        self._environment = environment
        self._action = action
        self._progress = progress
        self._total = total
        self._user = user

    def replace(self, source: IO[bytes], path: str, *, name: str = "''", mode: int | None = None) -> None:
        """Writes one file atomically. It is called `name` if `path` is a directory; a new one gets `mode`."""
        octal = "" if mode is None else f"{mode:o}"
        self._send(source, _BESIDE_TARGET, _PREPARE_TARGET, _REPLACE_TARGET, path=path, name=name, mode=octal)

    def process(self, source: IO[bytes], script: str, **words: object) -> bytes:
        """Runs `script` with the bytes in the file `$scratch/data`, and returns its output."""
        return self._send(source, FIND_SCRATCH, MAKE_SCRATCH, script, **words)

    def _send(self, source: IO[bytes], locate: str, prepare: str, finish: str, **words: object) -> bytes:
        words["scratch_name"] = unique_name("part")
        checksum, api = Checksum(), FileApi.of(self._environment, self._action, self._user)
        size = api.piece_size if api else _PIECE_SIZE
        data, start, inbox = _read_piece(source, size), locate + prepare, None
        with removed_on_failure(self._environment, locate, self._user, **words):
            if api and (len(data) > SMALL or len(data) == size):
                inbox, start = api_path(self._run(start + _NAME_INBOX, None, words)), locate
            while True:
                checksum.update(data)
                last = len(data) < size
                if api and inbox and data:
                    api.write(inbox, data)
                    script, data = start + _APPEND_INBOX, b""
                else:
                    script = start + (_APPEND if data else ': >>"$scratch/data"')
                if last:
                    script += f'\n( {_VERIFY}{finish} )\nstatus=$?\nrm -rf "$scratch"\nexit "$status"'
                    words["crc"], words["md5"] = checksum.spellings()
                else:
                    script += f'\n{FIND_PROGRAM}printf %s "$program"'
                answer = self._run(script, data or None, words)
                self._report(checksum.size)
                if last:
                    return answer
                checksum.program, start = answer, locate
                if not api and runtime_of(self._environment).streams:
                    flow = Flow(self._environment, self._action, locate + _APPEND, self._user, **words)
                    flow.send(self._blocks(source, checksum))
                    data = b""
                else:
                    data = _read_piece(source, size)

    def _blocks(self, source: IO[bytes], checksum: Checksum) -> Iterator[bytes]:
        while block := _read_piece(source, BLOCK):
            checksum.update(block)
            yield block
            if checksum.size < self._total:  # the end is reported once it has been verified
                self._report(checksum.size)

    def _report(self, done: int) -> None:
        if self._progress:
            self._progress(done, max(done, self._total))

    def _run(self, script: str, stdin: bytes | None, words: dict[str, object]) -> bytes:
        return run_script(self._environment, self._action, script, stdin, self._user, **words)


def _read_piece(source: IO[bytes], size: int) -> bytes:
    """A pipe or a socket may return less than was asked for before its end."""
    parts = []
    while size > 0 and (part := source.read(size)):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def remove_scratch(environment: ShellEnvironment, locate: str, user: str | None, **words: object) -> None:
    run_script(environment, "remove a temporary file", f'{locate}rm -rf "$scratch"', None, user, **words)


@contextmanager
def removed_on_failure(
    environment: ShellEnvironment, locate: str, user: str | None, **words: object
) -> Iterator[None]:
    unfinished = runtime_of(environment).unfinished

    def remove() -> None:
        remove_scratch(environment, locate, user, **words)
        unfinished.discard(remove)

    unfinished.add(remove)
    try:
        yield
    except BaseException as error:
        try:
            # The cancel that led here must not stop this, but a busy shell must not hold it up either.
            with Waiting(None, time.monotonic()):
                remove()
        except Cancelled:
            Task(remove, "clean-up")
        except HermesError as second:
            error.add_note(second.message)
        raise
    unfinished.discard(remove)
