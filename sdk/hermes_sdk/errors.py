"""Every failure that a user can act on. Each names its cause and carries a remedy."""


class HermesError(Exception):
    """Base class. `message` is the cause and `hint` the remedy."""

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


class FileError(HermesError):
    """A file or directory could not be read, written or entered."""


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
    """The sandbox stopped answering. `may_have_run` says whether the command had reached it."""

    def __init__(self, message: str, *, may_have_run: bool = False, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.may_have_run = may_have_run


class SandboxGone(ConnectionLost):
    """The sandbox no longer exists, so reconnecting cannot help."""
