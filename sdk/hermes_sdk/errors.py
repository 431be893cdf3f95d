"""Every failure that a user can act on. Each names its cause and carries a remedy."""

import errno


class HermesError(Exception):
    """The base of all our errors.

    Args:
        message: The cause.
        hint: The remedy.
    """

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class ConfigError(HermesError):
    """A setting or a settings file is wrong."""


class PluginError(HermesError):
    """A plugin is missing, disabled or broken."""


class InputError(HermesError, ValueError):
    """An argument of the call is wrong. Nothing ran."""


class CommandRefused(HermesError):
    """Policy refused the command. It did not run."""


class Cancelled(HermesError):
    """A file or job call was cancelled. A command or a process says so in its result instead."""


class Unsupported(HermesError):
    """The backend cannot do what was asked. Nothing ran."""


class FileError(HermesError):
    """A file or directory could not be read, written or entered.

    Where Python has an error for the cause, such as `FileNotFoundError`, it is that one too.
    """


class _SystemFileError(FileError, OSError):
    number: int

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.errno, self.strerror = self.number, message


class _NotFound(_SystemFileError, FileNotFoundError):
    number = errno.ENOENT


class _IsADirectory(_SystemFileError, IsADirectoryError):
    number = errno.EISDIR


class _NotADirectory(_SystemFileError, NotADirectoryError):
    number = errno.ENOTDIR


class _PermissionDenied(_SystemFileError, PermissionError):
    number = errno.EACCES


_FILE_ERRORS: dict[int | None, type[FileError]] = {
    errno.EPERM: _PermissionDenied,
    **{kind.number: kind for kind in (_NotFound, _IsADirectory, _NotADirectory, _PermissionDenied)},
}


def file_error(number: int | None, message: str, *, hint: str = "") -> FileError:
    """The `FileError` for an `errno`."""
    return _FILE_ERRORS.get(number, FileError)(message, hint=hint)


class BackendError(HermesError):
    """The backend failed, as opposed to the command."""


class BackendUnavailable(BackendError):
    """A program, package or daemon is missing, or the service is down."""


class AuthenticationError(BackendError):
    """Credentials are missing or were rejected."""


class QuotaError(BackendError):
    """The account or cluster has no room for another sandbox."""


class RateLimited(BackendError):
    """The service asks for fewer requests."""


class ConnectionLost(BackendError):
    """The sandbox stopped answering.

    Args:
        message: The cause.
        may_have_run: Whether the command had reached the sandbox.
        hint: The remedy.
    """

    def __init__(self, message: str, *, may_have_run: bool = False, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.may_have_run = may_have_run


class SandboxGone(ConnectionLost):
    """The sandbox no longer exists, so reconnecting cannot help."""
