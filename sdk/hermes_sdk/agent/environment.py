"""One of our environments, behaving as Hermes Agent's tools expect."""

import os
import re
import shlex
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hermes_sdk._atomic import new_file
from hermes_sdk._waiting import Task
from hermes_sdk.adapter import adapt
from hermes_sdk.environment import ShellEnvironment, one_input
from hermes_sdk.errors import ConnectionLost, FileError, HermesError, SandboxGone
from hermes_sdk.files import Files
from hermes_sdk.files.remote import MUST_EXIST, path_word, run_script
from hermes_sdk.provider import Capability, Environment
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.quoting import quote_path

COULD_NOT_RUN = 125
NO_SUCH_DIRECTORY = 126
TERMINAL_OUTPUT_BYTES = 1_000_000
TOOL_OUTPUT_BYTES = 1 << 30

_CHANGES_SESSION = re.compile(r"\b(cd|export|unset)\b")
_NEEDS_OWN_SHELL = re.compile(r"\b(exec|exit|set|shopt|trap|ulimit|umask)\b")
_MUST_BE_SMALL = f"""{MUST_EXIST}
[ -f "$path" ] || fail "it is not a regular file"
[ "$(wc -c <"$path")" -le "$limit" ] || fail "it is larger than $limit bytes"
"""


class EnvironmentBridge:
    def __init__(
        self,
        create: partial[Environment],
        scope: ProviderScope,
        *,
        agent_cwd: str,
        persistent: bool,
        capabilities: Collection[Capability],
    ) -> None:
        self._create, self._scope, self._agent_cwd = create, scope, agent_cwd
        self._lock = threading.Lock()
        self._persistent, self._capabilities = persistent, capabilities
        self._shell = self._connect()
        self._start = self.cwd = self._shell.cwd

    def execute(
        self,
        command: str,
        cwd: str = "",
        *,
        timeout: float | None = None,
        stdin_data: str | bytes | None = None,
        bounded_capture: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        """Never raises a HermesError, because the agent would run the command again, up to three times."""
        with self._lock, _interruption() as cancel:
            run = partial(
                self._run,
                command,
                cwd,
                bounded_capture,
                timeout=timeout,
                stdin_data=one_input(stdin_data, kwargs),
                cancel=cancel,
            )
            try:
                return run()
            except SandboxGone as error:
                return self._recreate(error, run)
            except HermesError as error:
                return _failure(error)

    def cleanup(self) -> None:
        self._shell.cleanup()

    def get_temp_dir(self) -> str:
        return "/tmp"

    @cached_property
    def _remote_home(self) -> str | None:
        """The agent expands `~` with it, and keeps the credentials below it from being attached."""
        return self._path_from('printf "%s\\n" "$HOME"')

    def fetch_realpath(self, remote_path: str) -> str | None:
        return self._path_from('[ -e "$path" ] && readlink -f "$path"', remote_path)

    def fetch_file(self, remote_path: str, local_dest: str | os.PathLike[str], *, max_bytes: int) -> None:
        """How the agent attaches a sandbox's file to a message. A failure leaves nothing at `local_dest`."""
        try:
            path = path_word(remote_path)
            run_script(self._shell, f"read {remote_path}", _MUST_BE_SMALL, path=path, limit=max_bytes)
            with new_file(Path(local_dest)) as file:
                Files(self._shell).stream(remote_path, file.write, 0, max_bytes + 1)
                if file.tell() > max_bytes:
                    raise FileError(f"Cannot read {remote_path}: it grew beyond {max_bytes} bytes")
        except (HermesError, OSError) as error:
            raise import_module("tools.environments.base").FileFetchError(str(error)) from error

    def _path_from(self, script: str, path: str = "/") -> str | None:
        try:
            output = run_script(self._shell, "find a path", script, path=path_word(path))
        except HermesError:
            return None
        return os.fsdecode(output).removesuffix("\n") if output.startswith(b"/") else None

    def __getattr__(self, name: str) -> Any:
        """The agent looks for optional members, such as `exec_prefix`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._shell, name)

    def _connect(self) -> ShellEnvironment:
        arguments = self._create.keywords
        shell = adapt(
            self._create(),
            cwd=arguments["cwd"],
            timeout=arguments["timeout"],
            scope=self._scope,
            capabilities=self._capabilities,
        )
        try:
            shell.execute("cd .")  # from here on, its `cwd` is a real path and not `~`
        except BaseException:
            shell.cleanup()
            raise
        return shell

    def _recreate(self, error: SandboxGone, run: partial[dict[str, Any]]) -> dict[str, Any]:
        try:
            self._shell.disconnect()
            self._shell = self._connect()
            self.cwd = self._shell.cwd
            result = _failure(error) if error.may_have_run else run()
        except HermesError as again:
            return _failure(again)
        return result | {"environment_recreated": True}

    def _run(self, command: str, cwd: str, from_terminal: bool, **options: Any) -> dict[str, Any]:
        directory = self._directory(cwd)
        if not from_terminal and (_NEEDS_OWN_SHELL.search(command) or not _CHANGES_SESSION.search(command)):
            # The file tools expect a new bash for each script, whatever options the model has set.
            script = f"( {{ set +aeuxC +o pipefail; }} 2>/dev/null; eval {shlex.quote(command)} )"
            return _result(
                self._shell.execute(
                    script, cwd=directory, internal=True, max_output=TOOL_OUTPUT_BYTES, **options
                )
            )
        if directory != self._shell.cwd:
            moved = self._shell.execute(f"cd -- {quote_path(directory)} && true")
            if moved["exit_code"]:
                return _result(moved | {"exit_code": NO_SUCH_DIRECTORY, "returncode": NO_SUCH_DIRECTORY})
        limit = TERMINAL_OUTPUT_BYTES if from_terminal else TOOL_OUTPUT_BYTES
        result = self._shell.execute(command, max_output=limit, **options)
        if cwd in ("", self._agent_cwd, self.cwd):  # any other is a `workdir`, which lasts for one call
            self.cwd = result["cwd"]
        return _result(result) | {"cwd": result["cwd"], "cwd_observed": True}

    def _directory(self, cwd: str) -> str:
        if cwd != self._agent_cwd:
            return cwd or self.cwd
        # The agent takes a directory below /home for one of the host's, and passes its default in its place.
        if self.cwd == cwd or self.cwd.startswith(("/home/", "/Users/")):
            return self.cwd
        return self._start


def _result(result: dict[str, Any]) -> dict[str, Any]:
    notices = "".join(f"[{notice}]\n" for notice in result["notices"]) if result["exit_code"] else ""
    if result["timed_out"]:
        notices += "[The command timed out.]\n"
    return {
        "output": f"{result['output']}\n{notices}" if notices else result["output"],
        "returncode": result["exit_code"],
        "exit_code": result["exit_code"],
        "hermes_timed_out": result["timed_out"],
        "hermes_interrupted": result["cancelled"],
    }


def _failure(error: HermesError) -> dict[str, Any]:
    if isinstance(error, FileError):
        return {"output": f"cd: {error}", "returncode": NO_SUCH_DIRECTORY, "exit_code": NO_SUCH_DIRECTORY}
    fate = "may have run" if isinstance(error, ConnectionLost) and error.may_have_run else "did not finish"
    text = f"[The backend failed, and the command {fate}.]\n{error}"
    return {"output": text, "returncode": COULD_NOT_RUN, "exit_code": COULD_NOT_RUN}


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """The agent's stop button sets a flag for the calling thread, which has to be polled."""
    cancel, done, caller = threading.Event(), threading.Event(), threading.get_ident()
    interrupted = getattr(sys.modules.get("tools.interrupt"), "is_thread_interrupted", None)
    base = sys.modules.get("tools.environments.base")
    heartbeat = base.get_activity_callback() if base and hasattr(base, "get_activity_callback") else None

    def watch() -> None:
        last = time.monotonic()
        while not done.wait(0.1):
            if interrupted and interrupted(caller):
                cancel.set()
            if heartbeat and time.monotonic() - last > 10:  # or a gateway gives up on a long command
                last = time.monotonic()
                heartbeat("terminal command running")

    Task(watch, "interrupt")
    try:
        yield cancel
    finally:
        done.set()
