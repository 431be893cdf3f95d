"""One sandbox as the checks use it: every call has a time limit, and a wrong result is a Failure."""

import math
import shlex
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.results import ExecResult
from hermes_sdk.shell.request import Request
from hermes_sdk.testing.failures import Failure, require, show
from hermes_sdk.testing.watchdog import Hung, Watchdog

T = TypeVar("T")
Result = Mapping[str, Any]


class TrialSandbox:
    """`raw` is what the provider returned, and `shell` is the same as the core uses it."""

    def __init__(
        self,
        raw: Any,
        arguments: Mapping[str, Any],
        adapt: Callable[[Any], ShellEnvironment],
        watchdog: Watchdog,
        patience: int,
    ) -> None:
        self.raw = raw
        self.arguments = arguments
        self.task_id: str = arguments["task_id"]
        self.patience = patience
        self.shell = adapt(raw)
        self.runtime = runtime_of(self.shell)
        self.dir = ""
        self.start_dir = ""
        self.answered = False
        self.hung = False
        self.closed = False
        self._adapt = adapt
        self._watchdog = watchdog
        self._root = ""
        self._latency = 0.0

    @property
    def short_timeout(self) -> int:
        """Long enough for a command to start on this transport. Whole, since some backends take no float."""
        return math.ceil(0.5 + 5 * self._latency)

    def as_new(self) -> "TrialSandbox":
        """A bare environment as a new session has it, with no state to carry. It needs no closing."""
        return TrialSandbox(self.raw, self.arguments, self._adapt, self._watchdog, self.patience)

    def call(self, function: Callable[[], T], what: str, seconds: float = 0) -> T:
        """Calls into the backend, for at most `seconds` more than the kit's patience."""
        return self.finish(self._watchdog.start(function), what, seconds)

    def finish(self, future: Future[T], what: str, seconds: float = 0) -> T:
        try:
            value = self._watchdog.result(future, seconds + self.patience, what)
        except Hung:
            self.hung = True
            raise
        self.answered = True
        return value

    def begin(self, command: str, timeout: int | None = None, **options: Any) -> Future[Result]:
        """Starts a command without waiting for it."""
        return self._watchdog.start(lambda: self.shell.execute(command, timeout or self.patience, **options))

    def run(self, command: str, timeout: int | None = None, **options: Any) -> Result:
        return self.finish(self.begin(command, timeout, **options), show(command), timeout or self.patience)

    def run_raw(self, command: str, timeout: int | None = None, **options: Any) -> Any:
        """Calls the backend's own `execute`, with none of the SDK's emulation."""
        seconds = timeout or self.patience
        return self.call(
            lambda: self.raw.execute(command, timeout=seconds, **options), show(command), seconds
        )

    def expect(self, command: str, output: str | None = "", code: int | None = 0, **options: Any) -> Result:
        """Runs a command that must end by itself. None accepts any output, or any code but 0."""
        result = self.run(command, **options)
        right_code = result["exit_code"] != 0 if code is None else result["exit_code"] == code
        if not right_code or output not in (None, result["output"]) or result["timed_out"]:
            wanted = "a non-zero exit code" if code is None else f"exit code {code}"
            if output is not None:
                wanted += f" and output {show(output)}"
            raise Failure(f"{show(command)} gives {wanted}", summarize(result))
        return result

    def begin_process(self, command: str, timeout: int | None = None, **options: Any) -> Future[ExecResult]:
        """Starts a process beside the shell without waiting for it."""
        request = Request.checked(command, timeout or self.patience, **options).as_process()
        return self._watchdog.start(lambda: self.runtime.exec(request))

    def exec(self, command: str, timeout: int | None = None, **options: Any) -> ExecResult:
        running = self.begin_process(command, timeout, **options)
        return self.finish(running, f"the process {show(command)}", timeout or self.patience)

    def expect_process(
        self, command: str, stdout: bytes = b"", stderr: bytes = b"", code: int = 0, **options: Any
    ) -> None:
        done = self.exec(command, **options)
        require(
            (done.stdout, done.stderr, done.exit_code, done.timed_out) == (stdout, stderr, code, False),
            f"the process {show(command)} gives exit code {code}, stdout {show(stdout)} "
            f"and stderr {show(stderr)}",
            summarize_process(done),
        )

    def output(self, command: str, **options: Any) -> str:
        """The output of a command that must succeed."""
        return str(self.expect(command, None, **options)["output"])

    def holds(self, test: str) -> bool:
        """Whether a shell condition is true inside."""
        answer = self.output(f"if {test}; then echo yes; else echo no; fi").strip()
        require(answer in ("yes", "no"), f"{show(test)} answers yes or no", show(answer))
        return answer == "yes"

    def eventually(self, condition: Callable[[], object]) -> bool:
        deadline = time.monotonic() + self.patience
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def enter_fresh_directory(self) -> None:
        """Gives the next check an empty working directory, and shows that the shell is still sound."""
        first = not self._root
        if first:
            self._make_root()
        self.dir = f"{self._root}/{uuid.uuid4().hex[:8]}"
        started = time.monotonic()
        self._expect_line(
            f"mkdir {shlex.quote(self.dir)} && cd {shlex.quote(self.dir)} && echo ready", "ready"
        )
        self._latency = time.monotonic() - started
        if first:  # Checks write to relative paths, which must never land among the user's files.
            self._expect_line("pwd", self.dir)

    def close(self) -> None:
        """Removes the checks' files, which outlive a host or ssh backend, and cleans up."""
        if self.closed:
            return
        self.closed = True
        try:
            if self._root:
                self._remove_root()
        finally:
            # The SDK's wrapper around a backend that hangs would wait for it.
            self.call((self.raw if self.hung else self.shell).cleanup, "cleanup()", 2 * self.patience)

    def _expect_line(self, command: str, line: str) -> None:
        """Lenient about blanks, so that a fault with those fails its own checks and not all of them."""
        text = self.output(command)
        require(text.strip() == line, f"{show(command)} prints {show(line)}", show(text))

    def _make_root(self) -> None:
        """Finds a place for the checks' files. No contract says that /tmp outlasts a command."""
        name = f"hermes-kit-{uuid.uuid4().hex[:12]}"
        for place in ('"${HERMES_TEMP_DIR:-${TMPDIR:-/tmp}}"', '"$HOME"', "."):
            make = f"cd {place} && mkdir -m 700 {name} && cd {name} && pwd -P"
            command = f"pwd && {{ ({make}) 2>/dev/null || echo /; }}"
            # The first command may have to wait for the sandbox to boot.
            text = self.output(command, timeout=2 * self.patience)
            lines = text.splitlines()
            valid = len(lines) == 2 and (lines[1] == "/" or lines[1].endswith(f"/{name}"))
            require(valid, f"{show(command)} prints two paths", show(text))
            if lines[1] != "/" and self.holds(f"[ -d {shlex.quote(lines[1])} ]"):
                self.start_dir, self._root = lines
                return
        raise Failure(
            "a directory that one command makes is there for the next",
            "none could be made or none lasted, in $TMPDIR, the home or the first directory",
            fix="Run all of an environment's commands in one sandbox, which has a writable directory.",
        )

    def _remove_root(self) -> None:
        command = f"cd / && command -p rm -rf {shlex.quote(self._root)}"
        if self.hung:  # The shell is still waiting for an answer, but the backend may take another command.
            self.call(lambda: self.raw.execute(command, timeout=self.patience), "removing the kit's files")
        else:
            self.output(command, cwd="/")


def summarize(result: Result) -> str:
    ending = "timed out, " if result["timed_out"] else ""
    return f"{ending}exit code {result['exit_code']} and output {show(result['output'])}"


def summarize_process(done: ExecResult) -> str:
    ending = "timed out, " if done.timed_out else ""
    return f"{ending}exit code {done.exit_code}, stdout {show(done.stdout)} and stderr {show(done.stderr)}"
