"""The runtime of an object that has only `execute` and `cleanup`."""

import os
import subprocess
import threading
import time
from collections.abc import Mapping
from typing import Any, Protocol

from hermes_sdk._waiting import Task
from hermes_sdk.runtime.calls import CallRuntime, CallVendor
from hermes_sdk.shell.answers import exit_code_of, output_bytes
from hermes_sdk.shell.oneshot.over_calls import NoReport, ends_unless_cancelled
from hermes_sdk.shell.plain import plain_programs
from hermes_sdk.shell.request import Outcome, Request


class BareVendor(CallVendor, Protocol):
    def ask(self, command: str, timeout: float) -> Mapping[str, Any]: ...


class BareRuntime(CallRuntime[BareVendor]):
    """Such an object may swallow `cwd` and `stdin_data`, so the one-shot engine supplies both.

    While there is nothing to supply or to carry, a plain command reaches it exactly as it was written.
    """

    def has_background_processes(self) -> bool:
        # A command that went as written cannot have left one: `&` is not plain.
        return bool(getattr(self._runner, "used", False)) and super().has_background_processes()

    def _command(self, request: Request) -> Outcome:
        self._follow_launch_directory()
        must_supply = bool(
            request.cwd or request.env or request.stdin is not None or self.vendor.cwd_is_required
        )
        needs_engine = must_supply or request.internal or self.given or self.state()
        if not needs_engine and plain_programs(request.command) is not None:
            return self._run_as_written(request)
        try:
            return super()._command(request)
        except NoReport as answer:
            # It did not run our shell code. Its own answer stands only where nothing depended on that.
            if must_supply or request.internal or self.state():
                raise
            request.output.write(answer.output)
            return Outcome("exited", answer.code)

    def _process(self, request: Request) -> Outcome:
        self._follow_launch_directory()
        return super()._process(request)

    def _follow_launch_directory(self) -> None:
        """When this process has moved, the vendor's children would follow it."""
        if self.scope and self.vendor.cwd == str(self.scope.launch_dir) != os.path.realpath("."):
            self.vendor.cwd_is_required = True

    def _run_as_written(self, request: Request) -> Outcome:
        started_at = time.monotonic()
        abandoned = threading.Event()  # cancels an `execute` that is async
        call = Task(lambda: self.vendor.ask(request.command, request.timeout), "call", cancel=abandoned)
        try:
            ended = ends_unless_cancelled(call, request.timeout, request)
        finally:
            abandoned.set()
        if not ended:
            return Outcome(
                "cancelled", notices=["This backend cannot stop a command. It may still be running."]
            )
        try:
            result = call.result()
        except (TimeoutError, subprocess.TimeoutExpired) as error:
            request.output.write(output_bytes(getattr(error, "output", None) or b""))
            return Outcome(
                "timed_out", notices=["The backend ended the command; its children may still run."]
            )
        request.output.write(output_bytes(result.get("output") or ""))
        code = exit_code_of(result)
        late = code != 0 and time.monotonic() - started_at >= request.timeout
        if late or result.get("timed_out") or result.get("hermes_timed_out"):
            return Outcome("timed_out")
        return Outcome("exited", code)
