"""The file calls of a session."""

import os
import posixpath
import threading
import weakref
from collections.abc import Callable, Sequence
from shlex import quote
from typing import IO, TYPE_CHECKING, NamedTuple, TypeVar

from hermes_core.policy.approval import Verdict
from hermes_core.sessions.gate import Approve
from hermes_core.sessions.listener import Guarded
from hermes_core.sessions.operations import Operation, Operations
from hermes_sdk import InputError
from hermes_sdk._waiting import Holding, cancel_of
from hermes_sdk.environment import runtime_of
from hermes_sdk.shell.quoting import quote_path

if TYPE_CHECKING:  # imported on use, since `hermes run` needs none of it
    from hermes_sdk.files import Files
    from hermes_sdk.files.receive import Receiver

T = TypeVar("T")
AnyPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]

VERBS = {"read_file": ["cat"], "write_file": ["cat >"], "edit_file": ["cat >", "cat"]}
"""The commands that a call is judged as. An edit reads too, and its errors quote the file."""
# What cannot be read counts as empty here, so that the read that follows gives the reason.
_SKIP_LINES = '{ [ ! -f "$path" ] || head -n "$count" <"$path"; } | wc -lc'
_rewriting: weakref.WeakKeyDictionary[object, threading.Lock] = weakref.WeakKeyDictionary()


class FileCalls:
    """A sandbox path may be absolute, relative to the shell's directory, or start with `~`.

    Contents are never masked. The audit log shows each call as the command that would do the same.
    """

    _operations: Operations

    def read_file(
        self,
        path: AnyPath,
        offset: int = 0,
        length: int | None = None,
        *,
        user: str | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> bytes:
        """A file's bytes. A range that reaches past the end gives what there is.

        Args:
            path: The file in the sandbox.
            offset: The first byte to return.
            length: The most bytes to return, or None for all the rest.
            user: Whose permissions apply in the sandbox, as for `exec`.
            approve: Has policy judge the call as `cat PATH`, and answers its question.
            cancel: Setting it ends the call with `Cancelled`.
        """
        operation = self._call("read_file", path, approve, cancel)
        return self._on_files(operation, lambda files: files.read(path, offset, length), user)

    def stream_file(
        self,
        path: AnyPath,
        write: Callable[[bytes], object],
        offset: int = 0,
        length: int | None = None,
        *,
        user: str | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        """As `read_file`, in flat memory.

        Args:
            path: The file in the sandbox.
            write: Called with each piece, of a few megabytes at most.
            offset: The first byte to pass on.
            length: The most bytes to pass on, or None for all the rest.
            user: Whose permissions apply in the sandbox, as for `exec`.
            approve: Has policy judge the call as `cat PATH`, and answers its question.
            cancel: Setting it ends the call with `Cancelled`.
        """
        operation = self._call("read_file", path, approve, cancel)
        operation.callback = guarded = Guarded(write)
        self._on_files(operation, lambda files: files.stream(path, guarded, offset, length), user)

    def write_file(
        self,
        path: AnyPath,
        data: bytes | str | IO[bytes],
        *,
        user: str | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        """Replaces a file atomically and keeps its mode, or makes it and its parents.

        Args:
            path: The file in the sandbox.
            data: Bytes, a binary file, or text, which is written as UTF-8.
            user: Whose permissions apply in the sandbox, as for `exec`.
            approve: Has policy judge the call as `cat > PATH`, and answers its question.
            cancel: Setting it ends the call with `Cancelled`. The file is then either old or new.
        """
        operation = self._call("write_file", path, approve, cancel)
        self._on_files(operation, lambda files: files.write(path, data), user)

    def file_size(self, path: AnyPath, *, cancel: threading.Event | None = None) -> int:
        """A readable file's size in bytes. It raises what `read_file` would.

        Args:
            path: The file in the sandbox.
            cancel: Setting it ends the call with `Cancelled`.
        """
        return self._on_files(_operation("look at a file", "", cancel), lambda files: files.size(path))

    def is_directory(self, path: AnyPath, *, cancel: threading.Event | None = None) -> bool:
        """False also when nothing is there.

        Args:
            path: What to look at. A link is followed.
            cancel: Setting it ends the call with `Cancelled`.
        """
        return self._on_files(
            _operation("look at a path", "", cancel), lambda files: files.is_directory(path)
        )

    def upload(
        self,
        host_path: AnyPath,
        path: AnyPath,
        progress: Progress | None = None,
        *,
        user: str | None = None,
        cancel: threading.Event | None = None,
    ) -> list[str]:
        """Copies a file or a tree into the sandbox, and returns the names that it left out.

        Args:
            host_path: A file or a directory of this machine.
            path: Where it goes. A tree's contents are merged into it.
            progress: Called with the bytes done and the bytes in all.
            user: Whose permissions apply in the sandbox, as for `exec`.
            cancel: Setting it ends the call with `Cancelled`.
        """
        operation = _operation("upload", f"cp -R {quote(os.fspath(host_path))} :{_word(path)}", cancel)
        return self._on_files(operation, lambda files: files.upload(host_path, path, progress), user)

    def download(
        self,
        path: AnyPath,
        host_path: AnyPath,
        progress: Progress | None = None,
        *,
        user: str | None = None,
        cancel: threading.Event | None = None,
    ) -> list[str]:
        """Copies a file or a tree out of the sandbox, and returns the names that it left out.

        Args:
            path: A file or a directory of the sandbox.
            host_path: Where it goes. A tree's contents are merged into it.
            progress: Called with the bytes done and the bytes in all.
            user: Whose permissions apply in the sandbox, as for `exec`.
            cancel: Setting it ends the call with `Cancelled`.
        """
        operation = _operation("download", f"cp -R :{_word(path)} {quote(os.fspath(host_path))}", cancel)
        return self._on_files(operation, lambda files: files.download(path, host_path, progress), user)

    def _call(
        self, name: str, path: AnyPath, approve: Approve | None, cancel: threading.Event | None
    ) -> Operation:
        operations, cwd = self._operations, self._operations.lifecycle.cwd
        command = f"{VERBS[name][0]} {_word(path)}"
        if approve:
            command = file_command(
                VERBS[name], path, cwd, lambda each: operations.gate.judge(operations.plan, each, cwd)
            )
        return _operation(name, command, cancel, approve)

    def _on_files(self, operation: Operation, work: Callable[["Files"], T], user: str | None = None) -> T:
        from hermes_sdk.files import Files

        return self._operations.perform(operation, lambda sandbox: work(Files(sandbox.environment, user)))


class Page(NamedTuple):
    data: bytes
    offset: int
    size: int
    """Of the whole file."""
    lines_before: int
    """Counted only when a line was asked for."""


def read_page(calls: FileCalls, path: AnyPath, offset: int, line: int, length: int, approve: Approve) -> Page:
    """`length` bytes from `offset`, or from a later `line` than 1. Only those leave the sandbox."""
    from hermes_sdk.files.receive import require_range
    from hermes_sdk.files.remote import path_word, run_script

    def read(files: "Files") -> Page:
        start, lines = offset, 0
        if line > 1:
            action, count = f"read {path}", min(line - 1, 2**31 - 1)
            counted = run_script(files.environment, action, _SKIP_LINES, path=path_word(path), count=count)
            lines, start = map(int, counted.split())
        require_range(start, length)
        receiver = _receiver(files, path)
        data = b"".join(receiver.pieces(start, length))
        size = start + len(data)
        if len(data) == length:
            size = max(size, receiver.size)  # a file in /proc claims to be empty
        elif offset and not data:
            size = receiver.size
        elif start and not data:
            lines += files.read(path, start - 1, 1) != b"\n"
        return Page(data, start, size, lines)

    return calls._on_files(calls._call("read_file", path, approve, None), read)


def rewrite(
    calls: FileCalls, path: AnyPath, change: Callable[[bytes], bytes], largest: int, approve: Approve
) -> None:
    """Replaces a file with what `change` makes of it, in one call that has one verdict."""

    def work(files: "Files") -> None:
        with Holding(_rewriting.setdefault(runtime_of(files.environment), threading.Lock())):
            if (data := _receiver(files, path).at_most(largest)) is None:
                raise InputError(
                    f"Cannot edit {path}: it has more than {largest:,} bytes.",
                    hint="Use a command, such as sed.",
                )
            files.write(path, change(data))

    calls._on_files(calls._call("edit_file", path, approve, None), work)


def file_command(verbs: Sequence[str], path: AnyPath, cwd: str, judge: Callable[[str], Verdict]) -> str:
    """With the whole path where that is stricter, so that a rule about `/srv/keys/*` holds in /srv too."""
    whole = path if os.fspath(path).startswith("~/") else posixpath.normpath(posixpath.join(cwd, path))
    commands = [f"{verb} {_word(each)}" for verb in verbs for each in (path, whole)]
    return max(commands, key=lambda command: ("allow", "ask", "deny").index(judge(command).decision))


def _receiver(files: "Files", path: AnyPath) -> "Receiver":
    """It learns the size with the bytes, which saves a round trip."""
    from hermes_sdk.files.receive import Receiver
    from hermes_sdk.files.remote import path_word

    return Receiver(files.environment, path_word(path), f"read {path}")


def _operation(
    name: str, command: str, cancel: threading.Event | None, approve: Approve | None = None
) -> Operation:
    return Operation("file", name.replace("_", " a "), cancel_of(cancel), command, name, approve=approve)


def _word(path: AnyPath) -> str:
    return quote_path(os.fspath(path))
