"""The runtime of an object that has only `execute` and `cleanup`."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from shlex import quote
from typing import Any, Protocol

from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Task, raise_if_cancelled
from hermes_sdk.errors import BackendError, ConnectionLost, FileError
from hermes_sdk.runtime.calls import CallRuntime, CallVendor
from hermes_sdk.shell.answers import exit_code_of, output_bytes
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.oneshot.over_calls import NoReport, ends_unless_cancelled
from hermes_sdk.shell.plain import plain_programs
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request
from hermes_sdk.shell.state import export_statements
from hermes_sdk.shell.unattended import depends_on_defaults

# What vendors lose: stderr, its order, spaces at either end, carriage returns and all but ASCII.
_PRINT_SAMPLE = r"printf ' 1' >&2; printf 'caf\303\251\r\n\n'"
_SAMPLE = " 1café\r\n\n".encode()
_NOT_CARRIED = (
    "This backend does not run the wrapper that carries the shell's state, so the command went to it as "
    "written. A cd or an export lasts only for that command."
)


class BareVendor(CallVendor, Protocol):
    inner: Any

    def ask(self, command: str, timeout: float) -> Mapping[str, Any]: ...


class WrapperRefused(BackendError):
    """The vendor gave no report even for our shell code around an empty command."""

    def __init__(self, answer: NoReport) -> None:
        super().__init__(
            "The command did not run. The backend refused the wrapper, the shell code that hermes-terminal "
            f"puts around a command: it ended with {answer.code} and did not report.{answer.quotation}",
            hint="This backend can take only commands without a directory, variables or input of their own. "
            "Files and jobs need a backend that runs any shell code.",
        )


class BareRuntime(CallRuntime[BareVendor]):
    """Such an object may swallow `cwd` and `stdin_data`, so the one-shot engine supplies both.

    While there is nothing to supply or to carry, a command reaches it as it was written in two cases: the
    command is plain and the vendor returns text unharmed, or the vendor does not run the engine's wrapper.
    """

    _keeps_text: bool | None = None
    _takes_wrapper = False

    def has_background_processes(self) -> bool:
        # Without the wrapper, either no command had an `&`, or there is no way to look.
        return bool(getattr(self._runner, "used", False)) and super().has_background_processes()

    def _command(self, request: Request) -> Outcome:
        self._follow_launch_directory()
        must_supply = request.cwd or request.env or request.stdin is not None or self.vendor.cwd_is_required
        needs_wrapper = bool(must_supply or request.internal or self.state())
        plain = plain_programs(request.command) is not None
        gains_from_wrapper = not plain or self.given or depends_on_defaults(request.command)
        if not (needs_wrapper or gains_from_wrapper) and self._returns_text_unharmed(request):
            return self._run_as_written(request.command, request)
        try:
            self._try_wrapper(request)
        except (WrapperRefused, FileError):
            # A value must not stand on a command line, but a name to unset may.
            if needs_wrapper or any(value is not None for value in self.given.values()):
                raise
            outcome = self._run_as_written(export_statements(self.given) + request.command, request)
            outcome.notices += [] if plain else [_NOT_CARRIED]
            return outcome
        try:
            return super()._command(request)
        except NoReport as answer:
            # It objects to this command. Its own answer stands only where nothing depended on the wrapper.
            if needs_wrapper:
                raise
            request.output.write(answer.output)
            return Outcome("exited", answer.code)

    def _process(self, request: Request) -> Outcome:
        self._follow_launch_directory()
        self._try_wrapper(request)
        return super()._process(request)

    def _send(self, run: Callable[..., object], code: str, timeout: float) -> object:
        if directory := self._lasting_directory:
            code = f"(export HERMES_TEMP_DIR={quote(directory)}\n{code}\n)"
        return super()._send(run, code, timeout)

    @cached_property
    def _lasting_directory(self) -> str:
        """Hermes Agent's way to name one, for a sandbox that gives each command a new /tmp."""
        name = getattr(self.vendor.inner, "get_temp_dir", None)
        directory = str(awaited(name())) if callable(name) else ""
        return directory if directory.startswith("/") and directory != "/tmp" else ""

    def _follow_launch_directory(self) -> None:
        """When this process has moved, the vendor's children would follow it."""
        if self.scope and self.vendor.cwd == str(self.scope.launch_dir) != os.path.realpath("."):
            self.vendor.cwd_is_required = True

    def _returns_text_unharmed(self, request: Request) -> bool:
        if self._keeps_text is None:
            try:
                with _trial(_PRINT_SAMPLE, request) as trial:
                    self._run_as_written(trial.command, trial)
                self._keeps_text = trial.output.data() == _SAMPLE
            except UnicodeError:
                self._keeps_text = False
        return self._keeps_text

    def _try_wrapper(self, request: Request) -> None:
        """With an empty command, since a real one may not be sent twice. A refusal may pass: none is kept."""
        if not self._takes_wrapper:
            try:
                with _trial(":", request) as trial:
                    self._calls().run("", trial)
            except NoReport as answer:
                raise WrapperRefused(answer) from None
            self._takes_wrapper = True

    def _run_as_written(self, command: str, request: Request) -> Outcome:
        started_at = time.monotonic()
        abandoned = threading.Event()  # cancels an `execute` that is async
        call = Task(lambda: self.vendor.ask(command, request.timeout), "call", cancel=abandoned)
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
        output, code = result.get("output") or "", exit_code_of(result)
        request.output.write(output_bytes(output))
        late = code != 0 and time.monotonic() - started_at >= request.timeout
        if late or result.get("timed_out") or result.get("hermes_timed_out"):
            return Outcome("timed_out")
        if isinstance(output, str) and "\ufffd" in output:
            self._keeps_text = False
            return Outcome("exited", code, ["The backend may have replaced bytes that are not UTF-8."])
        return Outcome("exited", code)


@contextmanager
def _trial(command: str, request: Request) -> Iterator[Request]:
    """A command of ours that goes before `request`, and ends with its cancel."""
    try:
        yield Request(command, STOP_SECONDS, Capture(1000), cancel=request.cancel, internal=True)
    except ConnectionLost as lost:
        lost.may_have_run = False
        raise
    raise_if_cancelled()
