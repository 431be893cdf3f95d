"""Closes the sessions that are still open when the process ends, also by SIGINT or SIGTERM."""

import atexit
import os
import signal
import threading
from types import FrameType
from typing import TYPE_CHECKING

from hermes_core.sessions.backend import log_warning
from hermes_sdk import HermesError

if TYPE_CHECKING:
    from hermes_core.sessions.session import Session

_open: "dict[Session, int]" = {}


def watch(session: "Session") -> None:
    if not _open:
        atexit.unregister(_close_all)
        atexit.register(_close_all)
    _open[session] = os.getpid()
    # A program that has its own handler decides for itself.
    if (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    ):
        signal.signal(signal.SIGTERM, _exit)


def forget(session: "Session") -> None:
    _open.pop(session, None)


def _ours() -> "list[Session]":
    """A forked child must leave its parent's sessions alone."""
    return [session for session, pid in _open.copy().items() if pid == os.getpid()]


def _exit(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    if not (sessions := _ours()):
        signal.raise_signal(number)
    for session in sessions:
        session.cancel()
    raise SystemExit(128 + number)


def _close_all() -> None:
    for session in _ours():
        try:
            session.close()
        except HermesError as error:
            log_warning(error.message)
