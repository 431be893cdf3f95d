"""The runtime of a backend that can keep a process open in its sandbox."""

import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from hermes_sdk._waiting import Holding, Task, cancel_of
from hermes_sdk.errors import BackendError, BackendUnavailable, Cancelled, ConnectionLost, HermesError
from hermes_sdk.processes.multiplexed import MultiplexedRunner
from hermes_sdk.processes.multiplexer import Multiplexer, boot_code
from hermes_sdk.runtime.base import Runtime, Vendor
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.connection import BOOT, BOOT_AS_TEXT, Connection
from hermes_sdk.shell.live.engine import LiveEngine
from hermes_sdk.shell.live.pipes import DirectPipes
from hermes_sdk.shell.live.supervisor import Supervisor
from hermes_sdk.shell.process import ProcessStream
from hermes_sdk.shell.request import STOP_SECONDS, Engine, Outcome, Request, Runner
from hermes_sdk.shell.snippets import sweep_script
from hermes_sdk.shell.state import Variables
from hermes_sdk.shell.stream import Base64Channel, Channel, PumpedChannel, Stream, StreamEnded

T = TypeVar("T")
MAY_HAVE_RUN = "The command may have run, and was not repeated."
_RECONNECTED = (
    "The connection was opened again. The shell's state is kept, but what ran over the old one has ended."
)


class StreamVendor(Vendor, Protocol):
    text_only: bool
    on_host: bool

    def start(self, argv: list[str]) -> "Stream | subprocess.Popen[Any]": ...

    def diagnose(self, stderr: str) -> BackendError | None: ...


class StreamRuntime(Runtime[StreamVendor]):
    """Where a second stream reaches the same sandbox, the shell has one to itself and processes another.

    Elsewhere the only stream carries the multiplexer, and the shell is one of its children.
    """

    def __init__(self, vendor: StreamVendor, given: Variables, scope: ProviderScope | None) -> None:
        super().__init__(vendor, given, scope)
        self._starting = threading.Lock()
        self._choosing = threading.RLock()
        self._shells = self._runners = 0
        """How many were connected so far."""
        self._one_at_a_time = False
        self._spare: Connection | None = None
        """The stream that showed that, until the shell takes it."""

    @property
    def streams(self) -> bool:
        return isinstance(self._runner, MultiplexedRunner)

    def _command(self, request: Request) -> Outcome:
        if self._engine:
            try:
                return self._run_connected(self._engine, request)
            except StreamEnded as ended:
                if ended.may_have_run:
                    raise self._explain(ended) from ended.cause
        try:
            self._engine = self._start_shell()
            return self._run_connected(self._engine, request)
        except StreamEnded as ended:
            raise self._explain(ended) from ended.cause

    def _process(self, request: Request) -> Outcome:
        try:
            return self._start_process(self._runner_beside() or self._runner_in_turns(), request)
        except StreamEnded as ended:
            raise self._explain(ended) from ended.cause

    def _runs_beside(self) -> bool:
        try:
            return self._has_second_stream or bool(self._runner_beside())
        except StreamEnded as ended:
            raise self._explain(ended) from ended.cause

    @property
    def _has_second_stream(self) -> bool:
        return self.parallel or self.vendor.on_host

    # The shell

    def _run_connected(self, engine: Engine, request: Request) -> Outcome:
        try:
            return self._run_in(engine, request)
        except BaseException as error:
            # After a second Ctrl-C, or an exit, nobody knows how far the engine had read.
            if isinstance(error, StreamEnded) or not engine.in_step:
                with suppress(
                    Exception
                ):  # the connection has already failed, and that is the error to report
                    self._drop_engine()
            raise

    def _start_shell(self) -> Engine:
        runners = self._runners
        runner = None if self._has_second_stream else self._runner_beside()
        if isinstance(runner, MultiplexedRunner):
            connection, as_text = Connection(runner.multiplexer.open(["sh", "-c", BOOT])), False
            if runners != self._runners and runner.multiplexer.engine == "live":  # it has only just said so
                connection.take_as_live()
            else:
                _greeted(connection)
        else:
            connection, as_text, self._spare = self._spare or self._connect(), self.vendor.text_only, None
        try:
            engine = self._choose_engine(connection, as_text)
        except BaseException:
            with suppress(Exception):
                connection.close()
            raise
        if self._shells and runners == self._runners:
            self.notice(_RECONNECTED)
        self._shells += 1
        return engine

    def _choose_engine(self, connection: Connection, as_text: bool) -> Engine:
        mark, channel = self._shell_mark(self._shells), connection.channel
        start = self.vendor.cwd, self._given_to_a_new_engine(), self._carried
        if connection.program == "live":
            pipes = None
            if (
                self.vendor.on_host
                and isinstance(channel, ProcessStream)
                and channel.process.pid == connection.pid
            ):
                pipes = DirectPipes(channel)
            supervisor = Supervisor(connection, mark, pipes, as_text)
            supervisor.start(self._shell_mark(self._shells - 1) if self._shells else "")
            return LiveEngine(supervisor, *start)
        from hermes_sdk.shell.oneshot.engine import OneShotEngine
        from hermes_sdk.shell.oneshot.over_stream import StreamRunner

        return OneShotEngine(StreamRunner(connection, mark), *start)

    def _shell_mark(self, number: int) -> str:
        return f"{self.vendor.process_tag}.{number}."

    # Processes

    def _runner_beside(self) -> Runner | None:
        """None where processes take turns with the shell."""
        if self.own_execute or self._one_at_a_time:
            return None
        with Holding(self._choosing):
            old = self._runner
            if self._one_at_a_time or (old and old.in_step):
                return old
            with suppress(Exception):
                self._drop_runner()
            runner = self._runner = self._new_runner()
            if runner and self._runners:
                self.notice(_RECONNECTED)
                # A multiplexer that was killed could not end its processes.
                sweep = f"{sweep_script()}hermes_sweep {self._runner_mark(self._runners - 1)}"
                runner.run("", Request(sweep, STOP_SECONDS, Capture(0), internal=True).as_process())
            self._runners += bool(runner)
            return runner

    def _new_runner(self) -> Runner | None:
        connection, mark = self._connect(boot_code(self.vendor.text_only)), self._runner_mark(self._runners)
        if connection.program == "multiplexer":
            return MultiplexedRunner(Multiplexer(connection, mark, self.vendor.text_only))
        if self._has_second_stream:
            from hermes_sdk.processes.lanes import LaneRunner

            return LaneRunner(connection, self._connect, mark)
        self._spare, self._one_at_a_time = connection, True
        return None

    def _runner_in_turns(self) -> Runner:
        from hermes_sdk.processes.turns import TurnRunner

        # With the mark of the shell that will run them, they end when it does.
        return TurnRunner(self.run, self._shell_mark(self._shells - bool(self._engine)))

    def _runner_mark(self, number: int) -> str:
        return f"{self.vendor.process_tag}.p{number}."

    def _drop_runner(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            spare.close()
        super()._drop_runner()

    # Connections that outlast a call

    def open_beside(self, use: Callable[[Multiplexer | Connection], T]) -> T | None:
        """Hands over the multiplexer, or else a new stream. None where the sandbox offers neither."""
        opened: list[T] = []

        def work(request: Request) -> Outcome:
            try:
                if runner := self._runner_beside():
                    way = runner.multiplexer if isinstance(runner, MultiplexedRunner) else self._connect()
                    opened.append(use(way))
            except StreamEnded as ended:
                raise self._explain(ended) from ended.cause
            return Outcome("exited")

        request = Request("", STOP_SECONDS, Capture(0), cancel=cancel_of(None), internal=True)
        if self._attend(request, work).ending == "cancelled":
            raise Cancelled("The call was cancelled.")
        return opened[0] if opened else None

    # Streams

    def _connect(self, first: str = "") -> Connection:
        """Calls `start` on a thread that lasts as long as the stream, and that a cancel can leave behind."""
        argv = ["sh", "-c", BOOT_AS_TEXT if self.vendor.text_only else BOOT]
        released, abandoned = threading.Event(), threading.Event()

        def start() -> Channel:
            with self._starting:
                stream = self.vendor.start(argv)
            if isinstance(stream, subprocess.Popen):
                return ProcessStream(stream)
            return stream if isinstance(stream, ProcessStream) else PumpedChannel(stream)

        def stay(task: Task[Channel]) -> None:
            if not task.error:
                released.wait()
                if abandoned.is_set():
                    task.result().close()

        try:
            channel = Task(start, "parent", cancel=abandoned, then=stay).result()
        except BaseException:
            abandoned.set()
            released.set()
            raise
        channel = Base64Channel(channel) if self.vendor.text_only else channel
        return _greeted(Connection(channel, released.set), first)

    def _explain(self, ended: StreamEnded) -> HermesError:
        try:
            cause = self.vendor.diagnose(ended.detail) or ended.cause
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
        what_happened = "was lost" if ended.may_have_run else "failed"
        message = f"The connection to the sandbox {what_happened}{detail}. {fate}"
        if ended.may_have_run or self._shells or self._runners:
            return ConnectionLost(
                message, may_have_run=ended.may_have_run, hint="The next command connects again."
            )
        return BackendUnavailable(message, hint="Run `hermes doctor` to check the backend.")


def _greeted(connection: Connection, first: str = "") -> Connection:
    try:
        connection.greet(first)
    except StreamEnded:
        with suppress(Exception):
            connection.close()
        raise
    except BaseException:
        Task(connection.close, "close")  # a client that is still connecting may take seconds to end
        raise
    return connection
