"""What the adapters share: a sandbox for one task, and the rules for time limits and stopped calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hermes_core.config import Scope
from hermes_core.sessions.async_session import AsyncSession, open_async_session
from hermes_core.sessions.awaiting import await_in_thread
from hermes_core.sessions.calls.builds import build_image
from hermes_sdk import Cancelled, ExecResult
from hermes_sdk.host import install_command

NO_NETWORK = {"terminal.network": "none"}
_A_DAY = 24 * 60 * 60


@contextmanager
def needing_framework(extra: str, python: tuple[int, int] = (3, 11)) -> Iterator[None]:
    """Wraps an adapter's imports. The error stays an ImportError, which is what importers catch."""
    try:
        yield
    except ImportError as error:
        remedy = f"Install it: {install_command(extra)}"
        if sys.version_info < python:
            remedy = f"That needs Python {python[0]}.{python[1]} or later."
        raise ImportError(f"This adapter needs the `{extra}` extra ({error}). {remedy}") from error


async def start_fresh(**choices: Any) -> AsyncSession:
    """A session whose own sandbox is running, so that a bad image fails the set-up and not the agent."""
    session = await open_async_session(fresh=True, **choices)
    try:
        await session.is_directory("/")
    except BaseException:
        await session.close()
        raise
    return session


async def build(context: Path, dockerfile: Path | None = None, **choices: Any) -> str:
    """The name of the image. Cancelling the task stops the build."""
    return await await_in_thread(lambda: build_image(context, dockerfile, **choices))


def time_limit(scope: Scope, seconds: float | None) -> float | None:
    """For a framework in which no timeout means no limit. A pinned terminal.timeout then applies."""
    return seconds or (None if "terminal.timeout" in scope.pinned else _A_DAY)


def finished(done: ExecResult, notify: Callable[[str], object]) -> ExecResult:
    """A cancelled process has no exit code of its own, so it must not reach a framework as a result."""
    for notice in done.notices:
        notify(notice)
    if done.cancelled:
        raise Cancelled("The process was stopped, because its session was cancelled or closed.")
    return done


def as_text(data: bytes) -> str:
    return data.decode("utf-8", "replace")
