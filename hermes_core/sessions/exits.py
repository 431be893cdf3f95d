"""Closes the sessions that their owner left open: when it drops them, and when the process ends."""

import atexit
import os
import signal
import sys
import threading
import warnings
from types import FrameType
from typing import Protocol

from hermes_core.sessions.backend import log_warning
from hermes_sdk import HermesError
from hermes_sdk._waiting import Task


class Closable(Protocol):
    def cancel(self) -> None: ...

    def close(self) -> None: ...


_closing_all = threading.Event()
_open: set[Closable] = set()
os.register_at_fork(after_in_child=_open.clear)  # a child must leave its parent's sessions alone


def watch(session: Closable) -> None:
    if not _open:
        atexit.unregister(_close_all)
        atexit.register(_close_all)
        # A worker of multiprocessing ends without atexit.
        if (workers := sys.modules.get("multiprocessing")) and workers.parent_process():
            sys.modules["multiprocessing.util"].Finalize(None, _close_all, exitpriority=0)
    _open.add(session)
    # A program that has its own handler decides for itself.
    if (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    ):
        signal.signal(signal.SIGTERM, _exit)


def forget(session: Closable) -> None:
    _open.discard(session)


def dropped(session: Closable, *, was_used: bool) -> None:
    """The collector calls this at any point of any thread, where no lock is safe to wait for."""
    if session in _open and not was_used:
        forget(session)
    elif session in _open:
        Task(lambda: _close(session), "close")
        warnings.warn("A session was dropped without close().", ResourceWarning, stacklevel=1)


def _exit(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    if _closing_all.is_set():  # as when a pool ends a worker that is already on its way out
        return
    if not (sessions := _open.copy()):
        signal.raise_signal(number)
    for session in sessions:
        session.cancel()
    raise SystemExit(128 + number)


def _close_all() -> None:
    _closing_all.set()
    for session in _open.copy():
        _close(session)
    _closing_all.clear()


def _close(session: Closable) -> None:
    try:
        session.close()
    except HermesError as error:
        log_warning(error.message)
