"""Processes on a one-shot service that returns stdout and stderr apart, and byte for byte."""

from collections.abc import Callable

from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.oneshot.over_calls import Answer, Call, CallRunner
from hermes_sdk.shell.request import Outcome, Request

CallApart = Callable[[str, float], tuple[bytes, bytes, int]]

_MOST_BYTES = 8_000_000
"""Of more than this only the head and the tail are wanted, which are fetched as usual."""
# The directory is still there only if the output was too long to come with the report.
_DELIVER = f"""
if [ -d "$hs_dir" ] && [ "$(cat "$hs_dir/output" "$hs_dir/errors" | wc -c)" -le {_MOST_BYTES} ]; then
printf %s "raw-$hs_tag"; cat "$hs_dir/output"
{{ printf %s "raw-$hs_tag"; cat "$hs_dir/errors"; }} >&2
fi"""


class ApartRunner(CallRunner):
    """The call that runs a process also brings all its output. What the service cuts short is fetched."""

    def __init__(self, call: Call, call_apart: CallApart, mark: str, max_bytes: int) -> None:
        super().__init__(self._call_either, mark, max_bytes - len(_DELIVER))
        self._call_merged, self._call_apart = call, call_apart
        self._delivered: dict[str, dict[str, bytes]] = {}
        """The files of each process under way, by its id."""
        self._running: dict[str, dict[str, bytes]] = {}
        """The same, by the code that runs it."""

    def _complete(self, command_id: str, code: str, seconds: int, request: Request) -> Outcome:
        if not request.errors:
            return super()._complete(command_id, code, seconds, request)
        program, closing, rest = code.rpartition("\n)")
        code = program + _DELIVER + closing + rest
        self._running[code] = self._delivered[command_id] = {}
        try:
            return super()._complete(command_id, code, seconds, request)
        finally:
            del self._running[code], self._delivered[command_id]

    def _call_either(self, code: str, seconds: float) -> Answer:
        if (files := self._running.get(code)) is None:
            return self._call_merged(code, seconds)
        stdout, stderr, status = self._call_apart(code, seconds)
        marker = f"raw-{self._tag}".encode()
        report, _, files["output"] = stdout.partition(marker)
        noise, _, files["errors"] = stderr.partition(marker)
        return noise + report, status

    def _fetch_into(self, capture: Capture, command_id: str, name: str, size: int) -> None:
        data = self._delivered.get(command_id, {}).get(name)
        if data is None or len(data) != size:
            super()._fetch_into(capture, command_id, name, size)
        elif data:
            capture.write(data)
