"""Gives an object that has only `execute` and `cleanup` all that the SDK's own environments offer."""

import math
import os
import subprocess
import time
from functools import cached_property
from typing import Any

from hermes_sdk.errors import BackendError
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.frames import random_tag
from hermes_sdk.shell.oneshot.over_calls import NoReport
from hermes_sdk.shell.oneshot.pending import PendingCall
from hermes_sdk.shell.oneshot_environment import OneShotEnvironment, names_parameter
from hermes_sdk.shell.plain import plain_programs
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request
from hermes_sdk.shell.results import exit_code_of, output_bytes

_TEARDOWN_METHODS = ("cleanup", "stop", "terminate")


class BareEnvironment(OneShotEnvironment):
    """Such an object may swallow `cwd` and `stdin_data`, so the one-shot engine supplies both.

    While there is nothing to supply or to carry, a plain command reaches it exactly as it was written.
    """

    can_disconnect = False

    def __init__(self, inner: Any, *, cwd: str, timeout: float, scope: ProviderScope | None) -> None:
        if not callable(getattr(inner, "execute", None)):
            raise BackendError(
                f"create_environment returned {type(inner).__name__}, which has no execute method.",
                hint="Report this to the backend's vendor.",
            )
        super().__init__(cwd=cwd, timeout=timeout, scope=scope)
        self.inner = inner
        self.cwd_is_required = False

    @cached_property
    def takes_stdin(self) -> bool:
        """Tried once, and only where `execute` names the parameter."""
        if not names_parameter(self.inner.execute, "stdin_data"):
            return False
        probe = random_tag()
        return probe.encode() in self.run("cat", STOP_SECONDS, probe.encode())[0]

    def run(self, command: str, timeout: float, stdin: bytes | None = None) -> tuple[bytes, int]:
        result = self._execute(command, timeout, **({"stdin_data": to_text(stdin)} if stdin else {}))
        return output_bytes(result.get("output") or ""), exit_code_of(result)

    def has_background_processes(self) -> bool:
        # A command that went as written cannot have left one: `&` is not plain.
        return bool(self.state()) and super().has_background_processes()

    def teardown(self) -> None:
        for name in _TEARDOWN_METHODS:
            if callable(method := getattr(self.inner, name, None)):
                method()
                return

    def _execute(self, command: str, timeout: float, **options: str) -> Any:
        result = self.inner.execute(command, timeout=math.ceil(timeout), **options)  # some refuse a float
        exit_code_of(result)
        if result.get("environment_recreated"):
            self.notice("The sandbox was recreated, and its files may be lost.")
        return result

    def _run(self, request: Request) -> Outcome:
        if self.cwd == str(self.scope.launch_dir) != os.path.realpath("."):
            self.cwd_is_required = True  # this process has moved, and the vendor's children would follow it
        must_supply = bool(request.cwd or request.env or request.stdin is not None or self.cwd_is_required)
        needs_engine = must_supply or request.internal or self._given or self.state()
        if not needs_engine and plain_programs(request.command) is not None:
            return self._run_as_written(request)
        try:
            return super()._run(request)
        except NoReport as answer:
            # It did not run our shell code. Its own answer stands only where nothing depended on that.
            if must_supply or request.internal or self.state():
                raise
            request.output.write(answer.output)
            return Outcome("exited", answer.code)

    def _run_as_written(self, request: Request) -> Outcome:
        started_at = time.monotonic()
        call = PendingCall(lambda: self._execute(request.command, request.timeout))
        try:
            result = call.wait(request.timeout, request.cancel, None)
        except (TimeoutError, subprocess.TimeoutExpired) as error:
            request.output.write(output_bytes(getattr(error, "output", None) or b""))
            return Outcome("timed_out", notice="The backend ended the command; its children may still run.")
        if result is None:
            return Outcome("cancelled", notice="This backend cannot stop a command. It may still be running.")
        request.output.write(output_bytes(result.get("output") or ""))
        code = exit_code_of(result)
        late = code != 0 and time.monotonic() - started_at >= request.timeout
        if late or result.get("timed_out") or result.get("hermes_timed_out"):
            return Outcome("timed_out")
        return Outcome("exited", code)
