"""Processes in a sandbox that does one thing at a time: each is a command of the shell itself."""

from collections.abc import Callable
from contextlib import suppress

from hermes_sdk._waiting import Cancel, Waiting
from hermes_sdk.errors import BackendError, ConnectionLost
from hermes_sdk.results import Result
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.oneshot.over_calls import Answer, CallRunner
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import Outcome, Request
from hermes_sdk.shell.snippets import sh_command

_LONGEST_ANSWER = 4 << 20


class TurnRunner(CallRunner):
    """Its caller holds the shell's turn throughout."""

    def __init__(self, run: Callable[[Request], Result], mark: str) -> None:
        super().__init__(self._call_the_shell, mark)
        self._run = run

    def _complete(self, command_id: str, code: str, seconds: int, request: Request) -> Outcome:
        """No second call can stop it, so the shell does."""
        result = self._command(code, seconds, request.cancel)
        if result.cancelled or result.timed_out:
            with suppress(BackendError):  # as when the cancel came from a close, which ends its orphans too
                self._ask(command_id, f'hermes_stop {command_id}; rm -rf "$hs_dir"')
            return Outcome("cancelled" if result.cancelled else "timed_out")
        return self._read_report(command_id, request, result.output.encode(), result.exit_code)

    def _call_the_shell(self, code: str, seconds: float) -> Answer:
        with Waiting():
            result = self._command(code, seconds, Cancel())
        if result.timed_out:
            raise ConnectionLost(f"The sandbox did not answer within {seconds:g} s.", may_have_run=True)
        return result.output.encode(), result.exit_code

    def _command(self, code: str, seconds: float, cancel: Cancel) -> Result:
        command, output = sh_command('eval "$(cat)"'), Capture(_LONGEST_ANSWER)
        return self._run(
            Request(command, seconds, output, stdin=to_bytes(code), cancel=cancel, internal=True)
        )
