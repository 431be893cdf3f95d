"""Clean-up while Python exits.

Python stops its thread pools before it runs `atexit`. From then on the SDKs that are built on asyncio cannot
look up a host, and soon they shut down. Cleaning up earlier would take the sandbox from the threads and exit
handlers that still use it. So a new process, which runs `main`, ends the sandbox.
"""

import json
import os
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Task
from hermes_sdk.cloud.account import Account, end, sign_out
from hermes_sdk.cloud.request import SandboxRequest
from hermes_sdk.errors import BackendError, HermesError, SandboxGone
from hermes_sdk.scope import ProviderScope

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
    provider: type,
    scope: ProviderScope,
    credentials: Mapping[str, str],
    request: SandboxRequest,
    sandbox_id: str,
) -> None:
    """Waits for it. The process has its own session, so it finishes even if we are killed meanwhile."""
    order = {
        "provider": f"{provider.__module__}:{provider.__qualname__}",
        "home": str(scope.home),
        "settings": scope.settings,  # They may say where the credentials are to go.
        "terminal": scope.terminal,
        "credentials": credentials,
        "request": asdict(request),
        "id": sandbox_id,
    }
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            input=json.dumps(
                order, default=lambda value: dict(value) if isinstance(value, Mapping) else str(value)
            ),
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
    fate = f"runs for up to {request.lease // 60} more minutes" if request.lease else "is still there"
    raise BackendError(
        f"The sandbox {request.name} was not cleaned up at exit, and {fate}. "
        f"`hermes sandboxes prune` cleans it up. {reason}"
    )


def main() -> None:
    order = json.load(sys.stdin)
    scope = ProviderScope(home=Path(order["home"]), settings=order["settings"], terminal=order["terminal"])
    provider = pkgutil.resolve_name(order["provider"])().bind(scope)
    request = SandboxRequest(**order["request"])
    try:
        account: Account = awaited(provider.account(order["credentials"]))
        with ExitStack() as stack, suppress(SandboxGone):
            stack.callback(sign_out, account)
            sandbox = account.service.call(lambda: account.rejoin(request, order["id"]), repeatable=True)
            end(account, sandbox, request)
    except HermesError as error:
        sys.exit(" ".join(error.message.split()))
