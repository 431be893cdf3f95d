"""The three pluggy hooks of the project `hermes`, and the values that they pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from hermes_sdk.provider import TerminalEnvironmentProvider
from hermes_sdk.traits import Traits


@dataclass(frozen=True)
class CommandRequest:
    """A command that is about to run."""

    command: str
    backend: str
    traits: Traits
    session_id: str
    profile: str
    cwd: str


@dataclass(frozen=True)
class Review:
    """A plugin's objection to a command. There is no way to allow one."""

    decision: Literal["ask", "deny"]
    reason: str


@dataclass(frozen=True)
class CommandEvent:
    """What became of a command. Credentials are masked in all its text."""

    request: CommandRequest
    verdict: Literal["allowed", "approved", "refused"]
    reasons: tuple[str, ...] = ()
    exit_code: int | None = None
    """None when the command was refused, failed to run, or runs on as a background job."""
    duration: float = 0.0
    timed_out: bool = False
    cancelled: bool = False
    background: bool = False
    error: str | None = None


def hermes_terminal_providers() -> Iterable[TerminalEnvironmentProvider]:
    """Return this plugin's backends."""
    return ()


def hermes_review_command(request: CommandRequest) -> Review | None:
    """Ask for approval of a command or refuse it. None has no objection, and raising means ask."""


def hermes_command_finished(event: CommandEvent) -> None:
    """Observe a command that ended or was refused."""
