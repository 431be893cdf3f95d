"""The three pluggy hooks of the project `hermes`, and the values that they pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from hermes_sdk.provider import TerminalEnvironmentProvider
from hermes_sdk.traits import Traits

__all__ = [
    "CommandEvent",
    "CommandRequest",
    "Review",
    "hermes_command_finished",
    "hermes_review_command",
    "hermes_terminal_providers",
]


@dataclass(frozen=True)
class CommandRequest:
    """A command that is about to run.

    Args:
        command: The text that the shell will get.
        backend: The name of the backend that will run it.
        traits: That backend's flags.
        session_id: The session that it belongs to.
        profile: The name of the session's profile.
        cwd: The directory in the sandbox where it will start.
    """

    command: str
    backend: str
    traits: Traits
    session_id: str
    profile: str
    cwd: str


@dataclass(frozen=True)
class Review:
    """A plugin's objection to a command. There is no way to allow one.

    Args:
        decision: `ask` needs the user's approval, and `deny` refuses the command.
        reason: What the user is told.
    """

    decision: Literal["ask", "deny"]
    reason: str


@dataclass(frozen=True)
class CommandEvent:
    """What became of a command. Credentials are masked in all its text.

    Args:
        request: The command.
        verdict: `allowed` if it needed no approval, `approved` if it got one, or else `refused`.
        reasons: Why it needed approval, or was refused.
        exit_code: None when the command was refused, failed to run, or runs on as a background job.
        duration: How long it took, in seconds.
        timed_out: Whether its timeout ended it.
        cancelled: Whether the caller ended it.
        background: Whether it was started as a job.
        error: Why it failed to run, if it did.
    """

    request: CommandRequest
    verdict: Literal["allowed", "approved", "refused"]
    reasons: tuple[str, ...] = ()
    exit_code: int | None = None
    duration: float = 0.0
    timed_out: bool = False
    cancelled: bool = False
    background: bool = False
    error: str | None = None


def hermes_terminal_providers() -> Iterable[TerminalEnvironmentProvider]:
    """Return this plugin's backends."""
    return ()


def hermes_review_command(request: CommandRequest) -> Review | None:
    """Ask for approval of a command or refuse it. None has no objection, and raising means ask.

    Args:
        request: The command, before it runs.
    """


def hermes_command_finished(event: CommandEvent) -> None:
    """Observe a command that ended or was refused.

    Args:
        event: The command and its outcome.
    """
