"""One-shot commands in a sandbox that has a stream, but no bash 4.4 or no /proc."""

import time

from hermes_sdk._waiting import poll_seconds
from hermes_sdk.shell.connection import Connection
from hermes_sdk.shell.frames import OUTPUT, new_command_id
from hermes_sdk.shell.oneshot.staging import Staging, library, staging_failed
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import STOP_SECONDS, Outcome, Request
from hermes_sdk.shell.stream import StreamEnded

_STATEMENT_BYTES = 1 << 19


class StreamRunner:
    def __init__(self, connection: Connection, mark: str) -> None:
        self.mark = mark
        self.in_step = True
        self._connection = connection
        self._send(f"hs_mark={mark}\n{library('oneshot_stream.sh')}")

    def run(self, setup: str, request: Request) -> Outcome:
        self._connection.receive(0)
        request.start_clock()
        command_id = new_command_id(self.mark)
        staging = Staging(setup, request, _STATEMENT_BYTES)
        self._send(f"hermes_directory {command_id}\n")
        self.in_step = False
        for statement in staging:
            self._send(statement)
            if reason := request.reason_to_stop():
                self._send('rm -rf "$hs_dir"\n')
                self.in_step = True
                return Outcome(reason)
        try:
            self._send(f"hermes_begin {command_id} {staging.size}\n")
            return self._follow(command_id, request)
        except StreamEnded as ended:
            ended.may_have_run = True
            raise

    def close(self) -> None:
        self._connection.close(b"hs_mark=${hs_mark%%.*}; exit\n" if self.in_step else b"", STOP_SECONDS / 3)

    def _follow(self, command_id: str, request: Request) -> Outcome:
        outcome = Outcome("exited", begun=False)
        stopped_at = 0.0
        while outcome.status is None:
            items = self._connection.receive(poll_seconds())
            for kind, payload in items:
                if kind == b"U":
                    self.in_step = True
                    raise staging_failed()
                if kind == b"D":
                    outcome.status = int(payload)
                    break
                request.output.write(payload)
            if stopped_at:
                if not items and time.monotonic() - stopped_at > STOP_SECONDS:
                    raise StreamEnded(f"the command could not be stopped within {STOP_SECONDS:g} s")
            elif outcome.status is None and (reason := request.reason_to_stop()):
                outcome.ending, stopped_at = reason, time.monotonic()
                self._send(f"hermes_stop {command_id}\n")
        self._finish(outcome)
        return outcome

    def _finish(self, outcome: Outcome) -> None:
        self._send("hermes_finish\n")
        pieces: list[bytes] | None = None
        for kind, payload in self._connection.items(STOP_SECONDS):
            if kind == b"B":
                outcome.begun = True
            elif kind == b"S":
                pieces = []
            elif kind == OUTPUT and pieces is not None:
                pieces.append(payload)
            elif kind == b"E":
                break
        outcome.state, self.in_step = b"".join(pieces or ()), True

    def _send(self, code: str) -> None:
        self._connection.write(to_bytes(code))
