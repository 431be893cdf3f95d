"""Closes the sessions that their owner left open: when it drops them, and when the process ends."""

import atexit
import os
import signal
import sys
import threading
import time
import warnings
from types import FrameType
from typing import Protocol

from hermes_core.sessions.backend import log_warning
from hermes_sdk import HermesError, _forks
from hermes_sdk._waiting import Task


class Closable(Protocol):
    def cancel(self) -> None: ...

    def close(self) -> None: ...


_open: set[Closable] = set()


def _after_fork() -> None:
    """A child must leave its parent's sessions alone. With our handler it could miss its pool's SIGTERM."""
    _open.clear()
    if signal.getsignal(signal.SIGTERM) is _exit:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


os.register_at_fork(after_in_child=_after_fork)


def watch(session: Closable) -> None:
    if not _open:
        atexit.unregister(_close_all)
        atexit.register(_close_all)
        if _is_a_worker():  # which ends without atexit
            sys.modules["multiprocessing.util"].Finalize(None, _close_all, exitpriority=0)
    _open.add(session)
    # A program that has its own handler decides for itself.
    if (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    ):
        signal.signal(signal.SIGTERM, _exit)
        if _is_a_worker():
            _repeat_a_missed_term()


def forget(session: Closable) -> None:
    _open.discard(session)


def dropped(session: Closable, *, was_used: bool) -> None:
    """The collector calls this at any point of any thread, where no lock is safe to wait for."""
    if session in _open and not was_used:
        forget(session)
    elif session in _open:
        Task(lambda: _close(session), "close")
        warnings.warn("A session was dropped without close().", ResourceWarning, stacklevel=1)


def _is_a_worker() -> bool:
    return bool((module := sys.modules.get("multiprocessing")) and module.parent_process())


def _repeat_a_missed_term() -> None:
    """Python misses a signal that comes just as it starts to wait, and a pool then waits for ever."""
    heard, wakeup = os.pipe()
    os.set_blocking(_forks.keep_from_children(wakeup), False)
    if (others := signal.set_wakeup_fd(wakeup)) != -1:
        signal.set_wakeup_fd(others)

    main_thread = threading.get_ident()

    def repeat() -> None:
        while number := os.read(heard, 1):
            if number[0] == signal.SIGTERM:
                time.sleep(0.5)
                if signal.getsignal(signal.SIGTERM) is _exit:
                    signal.pthread_kill(main_thread, signal.SIGTERM)

    Task(repeat, "term")


def _exit(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    # As when a pool ends a worker that is on its way out. A flag would be set one instruction too late.
    while frame:
        if frame.f_code is _close_all.__code__:
            return
        frame = frame.f_back
    if not (sessions := _open.copy()):
        signal.raise_signal(number)
    for session in sessions:
        session.cancel()
    if _is_a_worker():  # the exception may fall into its own clean-up, but it still waits for this thread
        threading.Thread(target=_close_all, name="hermes-close", daemon=False).start()
    raise SystemExit(128 + number)


def _close_all() -> None:
    for session in _open.copy():
        _close(session)


def _close(session: Closable) -> None:
    try:
        session.close()
    except HermesError as error:
        log_warning(error.message)
