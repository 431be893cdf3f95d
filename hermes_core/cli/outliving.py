"""Lets a server finish its clean-up after its client has killed it."""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from hermes_sdk._waiting import Task


def continue_in_a_child(endings: Sequence[signal.Signals]) -> None:
    """Returns in a child with a session of its own. Call it before any thread is started.

    The parent passes the signals on, and ends as the child does. If it is killed, the child gets SIGTERM.
    """
    gone, alive = os.pipe()
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    if not (child := os.fork()):
        os.setsid()
        os.close(alive)
        Task(lambda: _end_after(gone), "client")  # It keeps the signals blocked, and leaves them to us.
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        return

    def pass_on(number: int, frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in endings:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    code = 0
    with suppress(ChildProcessError):  # The client made us ignore SIGCHLD, so there is no status.
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -code in endings:
        signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code if code >= 0 else 128 - code)


def _end_after(gone: int) -> None:
    os.read(gone, 1)
    os.kill(os.getpid(), signal.SIGTERM)
