"""Clean-up while Python exits.

Python stops its thread pools before it runs `atexit`. From then on the SDKs that are built on asyncio cannot
look up a host, and soon they shut down. Cleaning up earlier would take the sandbox from the threads and exit
handlers that still use it. So a new process, this module, ends the sandbox.
"""

import json
import os
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_core.backends.cloud.request import SandboxRequest
from hermes_sdk import BackendError, HermesError, ProviderScope, SandboxGone
from hermes_sdk._waiting import Task

if TYPE_CHECKING:
    from hermes_core.backends.cloud.account import Account

PATIENCE_SECONDS = 20


def python_is_exiting() -> bool:
    # The flag is set while the pools finish their work, when the main thread still counts as alive.
    return getattr(threading, "_SHUTTING_DOWN", False) or not threading.main_thread().is_alive()


class Standby:
    """A thread that is started ahead of its work, because Python 3.12 starts none in `atexit`."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._decided = threading.Event()
        self._wanted = False
        self._task = Task(lambda: self._stand_by(work), "standby")

    def run(self) -> None:
        """Does the work once at most. It may fail or hang, since the SDK may no longer connect."""
        if not self._decided.is_set():
            self._wanted = True
            self._decided.set()
            self._task.finished.wait(PATIENCE_SECONDS)

    def dismiss(self) -> None:
        self._decided.set()

    def _stand_by(self, work: Callable[[], None]) -> None:
        self._decided.wait()
        if self._wanted:
            work()


def end_in_a_new_process(
    provider: type, home: Path, credentials: dict[str, str], request: SandboxRequest, sandbox_id: str
) -> None:
    """Waits for it. The process has its own session, so it finishes even if we are killed meanwhile."""
    order = {
        "provider": f"{provider.__module__}:{provider.__qualname__}",
        "home": str(home),
        "credentials": credentials,
        "request": asdict(request),
        "id": sandbox_id,
    }
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(order),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
            capture_output=True,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        if not done.returncode:
            return
        reason = done.stderr.strip().rpartition("\n")[2] or f"Its process ended with {done.returncode}."
    except OSError as error:
        reason = str(error)
    raise BackendError(
        f"The sandbox {request.name} was not cleaned up at exit, and runs for up to {request.lease // 60} "
        f"more minutes. `hermes sandboxes prune` cleans it up. {reason}"
    )


def _main() -> None:
    order = json.load(sys.stdin)
    provider = pkgutil.resolve_name(order["provider"])().bind(ProviderScope(home=Path(order["home"])))
    request = SandboxRequest(**order["request"])
    try:
        account: Account = provider.account(order["credentials"])
        with closing(account), suppress(SandboxGone):
            account.end(account.call(lambda: account.rejoin(request, order["id"])), request)
    except HermesError as error:
        sys.exit(" ".join(error.message.split()))


if __name__ == "__main__":
    _main()
