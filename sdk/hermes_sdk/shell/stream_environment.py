"""The base for a backend that can keep a process open in its sandbox."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from hermes_sdk.errors import BackendError, BackendUnavailable, ConnectionLost, HermesError
from hermes_sdk.host import start_client
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.base import ShellEnvironment
from hermes_sdk.shell.connection import BOOT, BOOT_AS_TEXT, Connection
from hermes_sdk.shell.live.engine import LiveEngine
from hermes_sdk.shell.live.pipes import DirectPipes
from hermes_sdk.shell.live.supervisor import Supervisor
from hermes_sdk.shell.process import ProcessStream
from hermes_sdk.shell.request import Engine, Outcome, Request
from hermes_sdk.shell.state import Variables
from hermes_sdk.shell.stream import Base64Channel, Channel, PumpedChannel, Stream, StreamEnded

MAY_HAVE_RUN = "The command may have run, and was not repeated."


class StreamEnvironment(ShellEnvironment):
    """Give a `prefix`, or override `start`. All else goes over that one stream."""

    text_only = False
    """Set it where the service carries only text. Bytes then travel as base64."""
    on_host = False
    """Set it where `start` gives the shell itself, not a client. Its pipes are then read directly."""

    def __init__(
        self,
        *,
        prefix: Sequence[str] = (),
        cwd: str = "~",
        timeout: float = 180,
        env: Mapping[str, str] | None = None,
        scope: ProviderScope | None = None,
    ) -> None:
        super().__init__(cwd=cwd, timeout=timeout, env=env, scope=scope)
        self.prefix = list(prefix)
        self._connections = 0

    def start(self, argv: list[str]) -> "Stream | subprocess.Popen[Any]":
        """For the vendor: start `argv` in the sandbox with stdin and stdout open."""
        if not self.prefix:
            raise BackendError(
                f"{type(self).__name__} does not say how to reach its sandbox.",
                hint="Give it a `prefix`, or override `start`.",
            )
        return self.spawn([*self.prefix, *argv])

    def spawn(self, argv: Sequence[str], *, env: Mapping[str, str] | None = None) -> Stream:
        """Start a process on the host, with the scope's environment and `env`."""
        return ProcessStream.start(lambda: start_client(argv, self.scope, env=env, bufsize=0))

    def diagnose(self, stderr: str) -> BackendError | None:
        """For the vendor: why the stream ended. `SandboxGone` tells the core to create a new sandbox."""
        return None

    def _run(self, request: Request) -> Outcome:
        if self._engine:
            try:
                return self._run_connected(self._engine, request)
            except StreamEnded as ended:
                if ended.may_have_run:
                    raise self._explain(ended, "was lost") from ended.cause
        try:
            self._engine = self._connect()
            return self._run_connected(self._engine, request)
        except StreamEnded as ended:
            raise self._explain(ended, "was lost" if ended.may_have_run else "failed") from ended.cause

    def _run_connected(self, engine: Engine, request: Request) -> Outcome:
        try:
            return engine.run(request)
        except BaseException as error:
            # After a second Ctrl-C, or an exit, nobody knows how far the engine had read.
            if isinstance(error, StreamEnded) or not engine.in_step:
                self._abandon_engine()
            raise

    def _inject(self, engine: Engine, variables: Variables) -> None:
        try:
            engine.inject(variables)
        except StreamEnded:  # the next command connects anew, with these variables
            self._abandon_engine()

    def _abandon_engine(self) -> None:
        with suppress(Exception):  # the connection has already failed, and that is the error to report
            self._drop_engine()

    def _connect(self) -> Engine:
        started = self.start(["sh", "-c", BOOT_AS_TEXT if self.text_only else BOOT])
        stream = ProcessStream(started) if isinstance(started, subprocess.Popen) else started
        channel: Channel = stream if isinstance(stream, ProcessStream) else PumpedChannel(stream)
        connection = Connection(Base64Channel(channel) if self.text_only else channel)
        try:
            engine = self._choose_engine(connection)
        except BaseException:
            with suppress(Exception):
                connection.close()
            raise
        if self._connections:
            self.notice(
                "The connection was opened again. The shell's state is kept, but its jobs have ended."
            )
        self._connections += 1
        return engine

    def _choose_engine(self, connection: Connection) -> Engine:
        live, pid = connection.greet()
        mark, channel = f"{self.process_tag}.{self._connections}.", connection.channel
        if live:
            pipes = None
            if self.on_host and isinstance(channel, ProcessStream) and channel.process.pid == pid:
                pipes = DirectPipes(channel)
            supervisor = Supervisor(connection, mark, pipes, self.text_only)
            if supervisor.start():
                if self._connections:  # a supervisor that was killed could not end its command
                    supervisor.send(b"s", f"{self.process_tag}.{self._connections - 1}.".encode())
                return LiveEngine(supervisor, self.cwd, self._given, self._carried)
        from hermes_sdk.shell.oneshot.engine import OneShotEngine
        from hermes_sdk.shell.oneshot.over_stream import StreamRunner

        return OneShotEngine(StreamRunner(connection, mark), mark, self.cwd, self._given, self._carried)

    def _explain(self, ended: StreamEnded, what_happened: str) -> HermesError:
        try:
            cause = self.diagnose(ended.detail) or ended.cause
        except BackendError as error:
            cause = error
        if cause and not ended.may_have_run:
            if isinstance(cause, ConnectionLost):
                cause.may_have_run = False
            return cause
        fate = MAY_HAVE_RUN if ended.may_have_run else "The command did not run."
        if cause:
            kind = type(cause) if isinstance(cause, ConnectionLost) else ConnectionLost
            return kind(f"{cause.message} {fate}", may_have_run=True, hint=cause.hint)
        detail = f": {ended.detail.rstrip('.')}" if ended.detail else ""
        message = f"The connection to the sandbox {what_happened}{detail}. {fate}"
        if ended.may_have_run or self._connections:
            return ConnectionLost(
                message, may_have_run=ended.may_have_run, hint="The next command connects again."
            )
        return BackendUnavailable(message, hint="Run `hermes doctor` to check the backend.")
