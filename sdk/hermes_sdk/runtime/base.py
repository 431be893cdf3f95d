"""One sandbox's shell and processes, whichever way they reach it."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

from hermes_sdk._awaiting import awaited, refuse_on_the_loop
from hermes_sdk._forks import require_process
from hermes_sdk._waiting import POLL_SECONDS, Cancel, Holding, Waiting, current_cancel, current_deadline
from hermes_sdk.errors import BackendError, Cancelled, InputError
from hermes_sdk.results import ExecResult, Result
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.answers import exit_code_of, output_bytes
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.request import STOP_SECONDS, Engine, Outcome, Request, Runner
from hermes_sdk.shell.snippets import daemon_mark, script, sh_command, sweep_script
from hermes_sdk.shell.state import ShellState, Variables


class Vendor(Protocol):
    """What every runtime reads from the vendor's object."""

    cwd: str
    process_tag: str


V = TypeVar("V", bound=Vendor)
T = TypeVar("T")


class Chore(Request):
    """A script of our own that leaves no process behind."""


class Runtime(ABC, Generic[V]):
    """Connects on first use. Commands take turns in the shell, and processes run beside it where they can."""

    def __init__(self, vendor: V, given: Variables, scope: ProviderScope | None) -> None:
        self.vendor = vendor
        self.given = dict(given)
        self.scope = scope
        self.backend = type(vendor).__name__
        self.parallel = False
        """Declared by the provider: a second stream or call reaches the same sandbox, at the same time."""
        self.file_api: object = None
        """The object with the methods of `Capability.FILES`, where that is declared."""
        self.run_apart: Callable[..., object] | None = None
        """The method of `Capability.STDERR`, where that is declared."""
        self.own_execute: Callable[..., Mapping[str, Any]] | None = None
        """The vendor's override of `execute`. Everything must pass through it, and so takes turns."""
        self.closed = False
        self.unfinished: set[Callable[[], object]] = set()
        """Removes what a transfer would leave behind if `disconnect` came now."""
        self._closing_thread = 0
        self._engine: Engine | None = None
        self._carried: ShellState | None = None
        self._runner: Runner | None = None
        self._not_injected: dict[str, str | None] = {}
        self._notices: list[str] = []
        self._active: dict[object, Request] = {}
        self._listening: set[int] = set()
        self._lock = threading.Lock()
        self._turn = threading.RLock()
        self._torn_down = False
        self._pid = os.getpid()

    def run(self, request: Request) -> Result:
        """Runs a command in the shell."""
        return self._run_through(self.own_execute, request) if self.own_execute else self.perform(request)

    def perform(self, request: Request) -> Result:
        """`run`, below the vendor's override of `execute`."""
        require_process(self._pid)
        self._refuse_in_a_callback()
        output = request.output
        if output.listener:
            outcome = self._listen(request, output.listener)
        else:
            outcome = self._attend(request, self._run_in_turn)
        return Result(
            output.text(),
            outcome.exit_code,
            outcome.ending == "timed_out",
            outcome.ending == "cancelled",
            output.truncated,
            output.total,
            self.vendor.cwd,
            self._notices_for(request, outcome),
        )

    def exec(self, request: Request) -> ExecResult:
        """Runs a process beside the shell."""
        require_process(self._pid)
        output, errors = request.output, request.errors
        assert errors is not None
        outcome = self._attend(request, self._run_beside)
        return ExecResult(
            output.data(),
            errors.data(),
            outcome.exit_code,
            outcome.ending == "timed_out",
            outcome.ending == "cancelled",
            output.truncated or errors.truncated,
            self._notices_for(request, outcome),
        )

    def call_beside(self, work: Callable[[], T]) -> T:
        """Calls the vendor as a process would be run: in turns if it must, and until a cancel."""
        require_process(self._pid)
        values: list[T] = []

        def call(request: Request) -> Outcome:
            values.append(work())
            return Outcome("exited", 0)

        request = Request("", STOP_SECONDS, Capture(0), cancel=Cancel(current_cancel()))
        self._attend(request, lambda request: self._beside(call, request))
        if not values:
            raise Cancelled("The call was cancelled.")
        return values[0]

    def takes_turns(self) -> bool:
        """Whether a process has to wait for the shell's command. Finding out may connect."""
        return bool(self.own_execute) or not self._runs_beside()

    @property
    def streams(self) -> bool:
        """Whether the last process's input and output moved while it ran, and not through files."""
        return False

    def has_background_processes(self) -> bool:
        tag = self.vendor.process_tag
        command = sh_command(sweep_script() + script("others.sh"), tag, str(daemon_mark(tag)))
        request = Request(command, STOP_SECONDS, Capture(1000), internal=True)
        if not (self._engine or self._runner):
            return False
        if self._engine:  # from anywhere else, the shell itself would count
            result = self.run(request)
            return bool(result.output) or result.cancelled
        done = self.exec(request.as_process())
        return bool(done.stdout) or done.cancelled

    def notice(self, text: str) -> None:
        with self._lock:
            if text not in self._notices:
                self._notices.append(text)

    def take_notices(self) -> list[str]:
        with self._lock:
            notices, self._notices = self._notices, []
        return notices

    def state(self) -> ShellState | None:
        engine = self._engine
        return (engine.state() if engine else None) or self._carried

    def restore(self, state: ShellState) -> None:
        self._carried, self.vendor.cwd = state, state.cwd

    def inject(self, variables: Variables) -> None:
        """The shell may be busy, so it gets them before its next command."""
        with self._lock:
            self.given = {**self.given, **variables}
            self._not_injected.update(variables)

    def disconnect(self) -> None:
        if os.getpid() != self._pid:
            return
        refuse_on_the_loop()
        with self._lock:
            self.closed = True
            for request in self._active.values():
                request.cancel.set()
        deadline = time.monotonic() + STOP_SECONDS
        while self._active and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS / 10)
        with self._turn, Waiting():
            self._closing_thread = threading.get_ident()
            while self.unfinished:
                with suppress(Exception):  # the sandbox may be gone
                    self.unfinished.pop()()
            self._closing_thread = 0
            try:
                self._drop_engine()
            finally:
                self._drop_runner()

    def tear_down(self, teardown: Callable[[], object]) -> None:
        """Calls the vendor's method until it has succeeded once."""
        if os.getpid() == self._pid:
            with self._turn, Waiting():
                if not self._torn_down:
                    awaited(teardown())
                    self._torn_down = True

    @abstractmethod
    def _command(self, request: Request) -> Outcome:
        """Runs a command in the shell, whose turn the caller holds."""

    @abstractmethod
    def _process(self, request: Request) -> Outcome:
        """Runs a process. Where that takes turns, the caller holds the turn."""

    @abstractmethod
    def _runs_beside(self) -> bool: ...

    def _attend(self, request: Request, work: Callable[[Request], Outcome]) -> Outcome:
        """Every wait within `work` ends with the request's cancel, which `disconnect` sets too."""
        refuse_on_the_loop()
        key = object()
        with self._lock:
            if self.closed and not request.cancel.is_set() and threading.get_ident() != self._closing_thread:
                raise BackendError("This environment is closed.", hint="Create a new one.")
            self._active[key] = request
        try:
            with Waiting(request.cancel, current_deadline()):
                return Outcome("cancelled") if request.cancel.is_set() else work(request)
        except Cancelled:
            return Outcome("cancelled")
        finally:
            with self._lock:
                del self._active[key]

    def _listen(self, request: Request, listener: Callable[[bytes], object]) -> Outcome:
        from hermes_sdk.runtime.listening import Listening

        self._listening.add(threading.get_ident())
        try:
            return Listening(request, listener).run(lambda: self._attend(request, self._run_in_turn))
        finally:
            self._listening.discard(threading.get_ident())

    def _run_in_turn(self, request: Request) -> Outcome:
        with Holding(self._turn):
            if request.cancel.is_set():
                return Outcome("cancelled")
            try:
                return self._command(request)
            finally:
                if self._engine:
                    self.vendor.cwd = self._engine.cwd

    def _run_beside(self, request: Request) -> Outcome:
        return self._beside(self._process, request)

    def _beside(self, work: Callable[[Request], Outcome], request: Request) -> Outcome:
        if not self.takes_turns():
            return work(request)
        self._refuse_in_a_callback()
        with Holding(self._turn):
            return Outcome("cancelled") if request.cancel.is_set() else work(request)

    def _start_process(self, runner: Runner, request: Request, *, enter_first: bool = True) -> Outcome:
        from hermes_sdk.processes.start import run_process

        state = self.state()
        start = state or ShellState(self.vendor.cwd, must_enter=True)
        enter = enter_first or bool(state)
        return run_process(runner, request, start, self.given, enter=enter, backend=self.backend)

    def _run_in(self, engine: Engine, request: Request) -> Outcome:
        if self._not_injected:
            with self._lock:
                variables, self._not_injected = self._not_injected, {}
            engine.inject(variables)
        return engine.run(request)

    def _given_to_a_new_engine(self) -> Variables:
        with self._lock:
            self._not_injected = {}
            return self.given

    def _drop_engine(self) -> None:
        if engine := self._engine:
            self._carried, self._engine = self.state(), None
            for text in engine.losses():
                self.notice(text)
            engine.close()

    def _drop_runner(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()

    def _notices_for(self, request: Request, outcome: Outcome) -> list[str]:
        if not request.internal:
            return self.take_notices() + outcome.notices if self._notices else outcome.notices
        for text in outcome.notices:
            self.notice(text)
        return []

    def _refuse_in_a_callback(self) -> None:
        if self._listening and threading.get_ident() in self._listening:
            raise used_from_a_callback()

    def _run_through(self, execute: Callable[..., Mapping[str, Any]], request: Request) -> Result:
        answer = execute(
            request.command,
            request.timeout,
            cwd=request.cwd,
            stdin_data=request.stdin,
            env=request.env,
            on_output=request.output.listener,
            cancel=request.cancel,
            max_output=request.output.limit,
            internal=request.internal,
        )
        code, output = exit_code_of(answer), output_bytes(answer.get("output") or "")
        return Result(
            output.decode("utf-8", "replace"),
            code,
            bool(answer.get("timed_out")),
            bool(answer.get("cancelled")),
            bool(answer.get("truncated")),
            answer.get("total_bytes", len(output)),
            answer.get("cwd", self.vendor.cwd),
            list(answer.get("notices", ())),
        )


def used_from_a_callback() -> InputError:
    return InputError(
        "A callback cannot use the shell whose command is calling it.",
        hint="Wait for the command's result, or use a second session. cancel() works at any time.",
    )
