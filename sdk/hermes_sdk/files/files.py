"""The file operations of a session."""

import io
import os
import posixpath
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.errors import FileError, InputError, file_error
from hermes_sdk.files.receive import Receiver, require_range
from hermes_sdk.files.remote import MAKE_SCRATCH, path_word, run_script, unique_name
from hermes_sdk.files.send import FIND_SCRATCH, Sender, remove_scratch, removed_on_failure

Progress = Callable[[int, int], None]
"""Called with the bytes done and the bytes in all."""

AnyPath = str | os.PathLike[str]

_IS_DIRECTORY = '[ ! -d "$path" ] || echo directory'
_ARCHIVE = """
cd "$path" || exit
errors=$(COPYFILE_DISABLE=1 tar -cf "$scratch/data" . 2>&1) || fail "$errors"
printf %s "$scratch/data"
"""


class Files:
    """Sandbox paths may be absolute, relative to the shell's directory, or start with `~`.

    Args:
        environment: The sandbox.
        user: Whose permissions apply, and who owns new files. By default it is the sandbox's user.
    """

    def __init__(self, environment: ShellEnvironment, user: str | None = None) -> None:
        self.environment = environment
        self._user = user

    def read(self, path: AnyPath, offset: int = 0, length: int | None = None) -> bytes:
        """A file's bytes. A range that reaches past the end gives what there is.

        Args:
            path: The file.
            offset: The first byte to return.
            length: The most bytes to return, or None for all the rest.
        """
        content = io.BytesIO()
        self.stream(path, content.write, offset, length)
        return content.getvalue()

    def stream(
        self, path: AnyPath, write: Callable[[bytes], object], offset: int = 0, length: int | None = None
    ) -> None:
        """As `read`, in flat memory.

        Args:
            path: The file.
            write: Called with each piece, of a few megabytes at most.
            offset: The first byte to pass on.
            length: The most bytes to pass on, or None for all the rest.
        """
        require_range(offset, 0 if length is None else length)
        receiver = Receiver(self.environment, path_word(path), f"read {path}", self._user)
        if offset == 0 and length is None:
            receiver.copy(write, None)
        else:
            for piece in receiver.pieces(offset, length):
                write(piece)

    def size(self, path: AnyPath) -> int:
        """A readable file's size in bytes.

        Args:
            path: The file.
        """
        receiver = Receiver(self.environment, path_word(path), f"read {path}", self._user)
        receiver.piece(0, 0)
        return receiver.size

    def write(self, path: AnyPath, data: bytes | str | IO[bytes]) -> None:
        """Replaces the file atomically and keeps its mode, or makes it and its parents.

        Args:
            path: The file.
            data: Bytes, a binary file, or text, which is written as UTF-8.
        """
        Sender(self.environment, f"write {path}", user=self._user).replace(_stream_of(data), path_word(path))

    def is_directory(self, path: AnyPath) -> bool:
        """False also when nothing is there.

        Args:
            path: What to look at. A link is followed.
        """
        return bool(self._run(f"look at {path}", _IS_DIRECTORY, path=path_word(path)))

    def upload(self, host_path: AnyPath, path: AnyPath, progress: Progress | None = None) -> list[str]:
        """Copies a file to `path`, or into it if it is a directory. A tree's contents are merged into it.

        Returns the names left out, which are sockets, pipes and devices.

        Args:
            host_path: A file or a directory of this machine.
            path: Where it goes.
            progress: Called with the bytes done and the bytes in all.
        """
        source, action = Path(host_path), f"upload {host_path} to {path}"
        with _host_errors(action):
            status = source.stat()
            if stat.S_ISDIR(status.st_mode):
                from hermes_sdk.files.pack import send_tree, walk

                word = path_word(path)
                return send_tree(
                    self.environment, action, source, word, walk(source), progress=progress, user=self._user
                )
            if not stat.S_ISREG(status.st_mode):
                raise FileError(f"Cannot {action}: it is not a regular file.", hint="Save it as one first.")
            with source.open("rb") as file:
                Sender(self.environment, action, progress, status.st_size, self._user).replace(
                    file, path_word(path), name=path_word(f"./{source.name}"), mode=status.st_mode & 0o777
                )
        return []

    def download(self, path: AnyPath, host_path: AnyPath, progress: Progress | None = None) -> list[str]:
        """The reverse of `upload`. Links that lead outside a tree are left out too.

        Args:
            path: A file or a directory of the sandbox.
            host_path: Where it goes.
            progress: Called with the bytes done and the bytes in all.
        """
        action = f"download {path} to {host_path}"
        with _host_errors(action):
            receiver = Receiver(self.environment, path_word(path), action, self._user)
            if not receiver.begin():
                return self._download_tree(path_word(path), Path(host_path), action, progress)
            target = Path(host_path)
            if target.is_dir() or os.fspath(host_path).endswith("/"):
                target /= posixpath.basename(path)
            self._download_file(receiver, target, action, progress)
        return []

    def _run(self, action: str, script: str, **words: object) -> bytes:
        return run_script(self.environment, action, script, None, self._user, **words)

    def _download_file(
        self, receiver: Receiver, target: Path, action: str, progress: Progress | None
    ) -> None:
        from hermes_sdk.files.unpack import new_file_at

        if target.exists() and not target.is_file():
            raise FileError(
                f"Cannot {action}: the target is not a regular file.", hint="Name another target."
            )
        with new_file_at(target) as file:
            receiver.copy(file.write, progress)
            os.fchmod(file.fileno(), (target.stat().st_mode if target.exists() else receiver.mode) & 0o777)

    def _download_tree(self, word: str, target: Path, action: str, progress: Progress | None) -> list[str]:
        import tarfile
        import tempfile

        from hermes_sdk.files.unpack import unpack

        name = unique_name("part")
        with tempfile.TemporaryFile() as archive:
            with removed_on_failure(self.environment, FIND_SCRATCH, self._user, scratch_name=name):
                made = self._run(action, MAKE_SCRATCH + _ARCHIVE, path=word, scratch_name=name)
                receiver = Receiver(self.environment, path_word(os.fsdecode(made)), action, self._user)
                receiver.copy(archive.write, progress)
            remove_scratch(self.environment, FIND_SCRATCH, self._user, scratch_name=name)
            archive.seek(0)
            try:
                return unpack(archive, target, without=name)
            except (tarfile.TarError, ValueError, OverflowError) as error:
                message = f"Cannot {action}: the sandbox sent a broken archive ({error})."
                raise FileError(message, hint="Check its tar program.") from error


def _stream_of(data: bytes | str | IO[bytes]) -> IO[bytes]:
    if isinstance(data, str):
        try:
            return io.BytesIO(data.encode(errors="surrogateescape"))
        except UnicodeEncodeError as error:
            raise InputError(f"The text is not valid Unicode: {error}.", hint="Pass bytes.") from error
    if isinstance(data, bytes | bytearray | memoryview):
        return io.BytesIO(data)
    if isinstance(data, io.TextIOBase) or not hasattr(data, "read"):
        raise InputError(f"Cannot write a {type(data).__name__}.", hint="Pass bytes, text or a binary file.")
    return data


@contextmanager
def _host_errors(action: str) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        hint = "Check the path, its permissions and the free space on this machine."
        raise file_error(error.errno, f"Cannot {action}: {error}", hint=hint) from error
