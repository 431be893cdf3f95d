"""Bytes through a service's own file API. Scripts still decide where they go, and verify them."""

import errno
from collections.abc import Callable
from typing import Any

from hermes_sdk._awaiting import awaited
from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import BackendError, ConnectionLost, FileError, file_error
from hermes_sdk.files.remote import TIMEOUT

SMALL = 16_000
"""Up to this many bytes travel with the script, which saves calls."""
# Defines `absolute FILE`, which leaves no link or `..` in the directory for the service to resolve.
DEFINE_ABSOLUTE = 'absolute() (cd -P "${1%/*}/" && printf %s "${PWD%/}/${1##*/}")\n'
_NUMBERS = {
    FileNotFoundError: errno.ENOENT,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
    PermissionError: errno.EACCES,
}


class FileApi:
    def __init__(self, environment: ShellEnvironment, action: str) -> None:
        self._runtime, self._action = runtime_of(environment), action
        self.piece_size = environment.max_file_bytes

    @classmethod
    def of(cls, environment: ShellEnvironment, action: str, user: str | None) -> "FileApi | None":
        """None without the capability, and for another user, whose files the API may not reach."""
        return cls(environment, action) if runtime_of(environment).file_api and not user else None

    def write(self, path: str, data: bytes) -> None:
        self._call(lambda api: api.write_file(path, data))

    def read(self, path: str) -> bytes:
        data = self._call(lambda api: api.read_file(path))
        if not isinstance(data, bytes | bytearray | memoryview):
            raise BackendError(
                f"Cannot {self._action}: the backend's read_file returned {type(data).__name__}, not bytes.",
                hint="Report this to the backend's vendor.",
            )
        return bytes(data)

    def _call(self, method: Callable[[Any], object]) -> object:
        try:
            return self._runtime.call_beside(lambda: awaited(method(self._runtime.file_api), TIMEOUT))
        except ConnectionLost as lost:
            lost.may_have_run = True  # the source has been read, so the transfer cannot be repeated
            raise
        except FileError:
            raise
        except (ConnectionError, TimeoutError) as error:
            message = f"Cannot {self._action}: the service stopped answering ({error!r})."
            raise ConnectionLost(message, may_have_run=True, hint="Try again.") from error
        except OSError as error:
            number = error.errno or next((n for kind, n in _NUMBERS.items() if isinstance(error, kind)), None)
            hint = "Check the path, its permissions and the free space in the sandbox."
            raise file_error(number, f"Cannot {self._action}: {error}", hint=hint) from error


def api_path(printed: bytes) -> str | None:
    """None for a name that is not UTF-8, which no API can be told."""
    try:
        return printed.decode() or None
    except UnicodeDecodeError:
        return None
