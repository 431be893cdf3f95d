"""Keeps a sandbox alive for as long as this process uses it, and no longer."""

import threading
from collections.abc import Awaitable, Callable

from hermes_sdk._awaiting import awaited, refuse_on_the_loop
from hermes_sdk._waiting import Task
from hermes_sdk.errors import HermesError, SandboxGone

RENEWALS_PER_LEASE = 10
LEAST_PATIENCE_SECONDS = 30.0


def patience_for(seconds: float) -> float:
    """How long one renewal may take, so that one which hangs leaves time for others."""
    return max(seconds / RENEWALS_PER_LEASE, LEAST_PATIENCE_SECONDS)


class Lease:
    """Renews in the background. After a crash nothing does, and the vendor ends the sandbox.

    Args:
        seconds: How long the sandbox lives after a renewal. It is renewed ten times in that span, so a few
            renewals may fail. With 0 it never expires, and nothing is renewed.
        renew: Restarts that time, on a thread of the lease. It may return a warning for the user, such as
            that the plan's limit is near. Raising `SandboxGone` ends the renewals. If it is async, it
            is cancelled when the next one is due, though not before 30 s. Otherwise it needs a timeout.
        warn: Gets the first of each run of warnings and failures. Pass the environment's `notice`.
    """

    def __init__(
        self,
        seconds: float,
        renew: Callable[[], Awaitable[str | None] | str | None],
        warn: Callable[[str], None],
    ) -> None:
        self._interval = seconds / RENEWALS_PER_LEASE
        self._patience = patience_for(seconds)
        self._renew = renew
        self._warn = warn
        self._released = threading.Event()
        self._task = Task(self._keep, "lease", cancel=self._released) if seconds else None

    def release(self) -> None:
        """Ends the renewals, and cancels or waits for one that is under way. Call it in `disconnect`."""
        refuse_on_the_loop()
        self._released.set()
        if self._task:
            self._task.finished.wait()

    def _keep(self) -> None:
        warned = False
        while not self._released.wait(self._interval):
            try:
                warning = awaited(self._renew(), self._patience)
            except SandboxGone:
                return  # The shell has ended too, and the next command says so.
            except Exception as error:  # Whatever it is, the renewals must not end in silence.
                reason = error.message if isinstance(error, HermesError) else repr(error)
                warning = f"The sandbox could not be kept alive, and may soon be stopped. {reason}"
            if warning and not warned and not self._released.is_set():
                self._warn(warning)
            warned = bool(warning)
