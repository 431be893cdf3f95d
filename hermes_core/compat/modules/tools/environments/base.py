"""The class that most of Hermes Agent's backends extend, with the steps that they override."""

import base64
import logging
import re
import shlex
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from hermes_core.compat.host import active_host, current_host
from hermes_core.compat.modules.tools.environments.base_output import ProcessHandle, to_bytes
from hermes_core.compat.modules.tools.environments.base_output import _pipe_stdin as _pipe_stdin
from hermes_core.compat.modules.tools.environments.base_output import _popen_bash as _popen_bash
from hermes_core.compat.modules.tools.environments.base_output import (
    _ThreadedProcessHandle as _ThreadedProcessHandle,
)
from hermes_core.compat.waiting import collect, within
from hermes_sdk import BackendUnavailable, FileError
from hermes_sdk.shell.quoting import quote_path

BOUNDED_BYTES = 50_000
BACKSTOP_SECONDS = 2


class EnvironmentConnectionError(BackendUnavailable, RuntimeError):
    def __init__(self, reason: str, *, retry_hint: str = "") -> None:
        super().__init__(reason, hint=retry_hint)
        self.reason, self.retry_hint = reason, retry_hint


class FileFetchError(FileError, RuntimeError):
    pass


def get_sandbox_dir() -> Path:
    host = current_host()
    path = Path(host.variable("TERMINAL_SANDBOX_DIR") or host.scope.home / "sandboxes").expanduser()
    path.mkdir(parents=True, exist_ok=True)
    return path


def get_activity_callback() -> Callable[[str], None] | None:
    """Hermes Agent's gateway gives up on a command that shows no activity. Ours needs no such sign."""
    return None


def touch_activity_if_due(state: dict[str, Any], label: str) -> None:
    pass


class BaseEnvironment(ABC):
    is_local = False
    _stdin_mode = "pipe"
    _snapshot_timeout = 30
    _persist_env = True
    _sudo_nopasswd_probe_supported = False
    _profile_scoped_passthrough = False
    _recreated = False

    _quote_cwd_for_cd = _quote_shell_path = staticmethod(quote_path)

    def __init__(
        self, cwd: str, timeout: int, env: Mapping[str, str] | None = None, persist_env: bool = True
    ) -> None:
        self.cwd, self.timeout, self.env = cwd, timeout, dict(env or {})
        self._persist_env = self._persist_env and persist_env
        self._session_id = uuid.uuid4().hex[:12]
        directory = self.get_temp_dir().rstrip("/")
        self._snapshot_path = f"{directory}/hermes-snap-{self._session_id}.sh"
        self._cwd_file = f"{directory}/hermes-cwd-{self._session_id}.txt"
        self._cwd_marker = f"__HERMES_CWD_{self._session_id}__"
        self._snapshot_ready = False
        self._prefer_nonlogin = False

    @abstractmethod
    def cleanup(self) -> object: ...

    def _run_bash(
        self, cmd_string: str, *, login: bool = False, timeout: int = 120, stdin_data: str | None = None
    ) -> ProcessHandle:
        raise NotImplementedError(f"{type(self).__name__} has no _run_bash")

    def init_session(self) -> None:
        """Saves what a login shell sets up, so that commands need not start one each."""
        enter = f"cd -- {self._quote_cwd_for_cd(self.cwd or '.')} 2>/dev/null"
        script = f"{_unset_line()}{self._snapshot_script()} || exit\n{enter} && {self._cwd_script()}\ntrue"
        try:
            result = self._run_to_end(script, login=True, timeout=self._snapshot_timeout)
            self._snapshot_ready = result["returncode"] == 0
            self._update_cwd(result)
            if not self._snapshot_ready:
                self._prefer_nonlogin = (
                    self._run_to_end("true", login=False, timeout=self._snapshot_timeout)["returncode"] == 0
                )
        except Exception as error:  # plugins count on it: the first command reports a lasting failure
            self._snapshot_ready = False
            logging.getLogger("hermes").warning("%s has no login snapshot: %s", type(self).__name__, error)

    def execute(
        self,
        command: str,
        cwd: str = "",
        *,
        timeout: int | None = None,
        stdin_data: str | None = None,
        rewrite_compound_background: bool = True,
        bounded_capture: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        self._before_execute()
        command, leading = self._prepare_command(command)
        if leading is not None:
            stdin_data = leading + (stdin_data or "")
        if stdin_data is not None and self._stdin_mode == "heredoc":
            command, stdin_data = self._embed_stdin_heredoc(command, stdin_data), None
        result = self._run_to_end(
            self._wrap_command(command, cwd or self.cwd),
            login=not (self._snapshot_ready or self._prefer_nonlogin),
            timeout=timeout or self.timeout,
            stdin_data=stdin_data,
            bounded=bounded_capture,
        )
        self._update_cwd(result)
        if self._recreated:
            self._recreated, result["environment_recreated"] = False, True
        return result

    def _run_to_end(
        self, script: str, *, login: bool, timeout: int, stdin_data: str | None = None, bounded: bool = False
    ) -> dict[str, Any]:
        def run() -> dict[str, Any]:
            process = self._run_bash(script, login=login, timeout=timeout, stdin_data=stdin_data)
            return self._wait_for_process(
                process, timeout=timeout, **{"bounded_capture": True} if bounded else {}
            )

        return within(timeout + BACKSTOP_SECONDS, run)

    # Steps that subclasses override

    def get_temp_dir(self) -> str:
        return "/tmp"

    def _before_execute(self) -> None:  # noqa: B027
        pass

    def _prepare_command(self, command: str) -> tuple[str, str | None]:
        """Hermes Agent supplies a sudo password here. We hold none."""
        return command, None

    def _snapshot_excluded_passthrough_names(self) -> tuple[str, ...]:
        """Variables that the subclass gives to each call, and that must not be stored in the sandbox."""
        return tuple(self._additional_profile_scoped_passthrough_names())

    def _additional_profile_scoped_passthrough_names(self) -> Iterable[str]:
        return ()

    def _wrap_command(self, command: str, cwd: str) -> str:
        snapshot = self._quote_shell_path(self._snapshot_path)
        save = f"{self._snapshot_script()} 2>/dev/null\n" if self._persist_env else ""
        return (
            f"[ -r {snapshot} ] && . {snapshot} >/dev/null 2>&1\n{_unset_line()}"
            'export AI_AGENT="${AI_AGENT-hermes}" HERMES_AGENT="${HERMES_AGENT-true}"\n'
            'export PAGER="${PAGER-cat}" GIT_PAGER="${GIT_PAGER-cat}"\n'
            f"cd -- {self._quote_cwd_for_cd(cwd or '.')} || exit 126\n"
            f"eval {shlex.quote(command)}\n"
            "{ __hermes_status=$?; set +eux; } 2>/dev/null\n"
            f'{save * self._snapshot_ready}{self._cwd_script()}\nexit "$__hermes_status"\n'
        )

    def _wait_for_process(
        self, proc: ProcessHandle, timeout: int = 120, *, bounded_capture: bool = False, **kwargs: Any
    ) -> dict[str, Any]:
        return collect(proc, timeout, self._kill_process, BOUNDED_BYTES if bounded_capture else None)

    def _update_cwd(self, result: dict[str, Any]) -> None:
        self._extract_cwd_from_output(result)

    def _extract_cwd_from_output(self, result: dict[str, Any]) -> None:
        marker, output = re.escape(self._cwd_marker), result.get("output") or ""
        if found := re.search(rf"\r?\n?{marker}(/.*?){marker}\r?\n?", output, re.DOTALL):
            self.cwd = found[1]
            result.update(
                output=output[: found.start()] + output[found.end() :], cwd=self.cwd, cwd_observed=True
            )

    def _kill_process(self, proc: ProcessHandle) -> None:
        proc.kill()

    def _force_kill_process(self, proc: ProcessHandle) -> None:
        self._kill_process(proc)

    # Helpers that subclasses call

    def stop_all_processes(self) -> None:  # noqa: B027
        """For processes that the agent starts through `exec_prefix`. We start none that way."""

    def _mark_recreated(self) -> None:
        self._recreated = True

    def _staged_stdin_path(self) -> str:
        return f"{self.get_temp_dir().rstrip('/')}/hermes-stdin-{uuid.uuid4().hex}"

    @staticmethod
    def _redirect_stdin_from_file(command: str, path: str) -> str:
        return f"exec <{quote_path(path)} || exit 126\nrm -f -- {quote_path(path)}\n{command}"

    @staticmethod
    def _embed_stdin_heredoc(command: str, stdin_data: str) -> str:
        encoded = base64.encodebytes(to_bytes(stdin_data)).decode()
        return f"{{ eval {shlex.quote(command)}; }} < <(base64 -d <<'END_OF_INPUT'\n{encoded}END_OF_INPUT\n)"

    def fetch_file(self, remote_path: str, local_dest: str | Path, *, max_bytes: int) -> None:
        path = self._quote_shell_path(remote_path)
        read = f"[ -f {path} ] && {{ echo '<'; head -c {max_bytes + 1} | base64 && echo '>'; }} <{path}"
        found = re.search(r"<([\w+/=\s]*)>\s*\Z", self.execute(read)["output"])
        if not found:
            raise FileFetchError(f"{remote_path} is not a readable file in the sandbox.")
        if len(data := base64.b64decode(found[1])) > max_bytes:
            raise FileFetchError(f"{remote_path} is larger than {max_bytes} bytes.")
        Path(local_dest).write_bytes(data)

    def fetch_realpath(self, remote_path: str) -> str | None:
        result = self.execute(f"readlink -f -- {self._quote_shell_path(remote_path)}")
        return None if result["returncode"] else str(result["output"]).rstrip("\n").rpartition("\n")[2]

    def _snapshot_script(self) -> str:
        path = self._quote_shell_path(self._snapshot_path)
        draft = f'{path}."$$"'
        state = "export -p; declare -f; alias -p; echo 'shopt -s expand_aliases'"
        excluded = " ".join(map(shlex.quote, self._snapshot_excluded_passthrough_names()))
        return f"(umask 077; unset -v {excluded}; {{ {state}; }} >|{draft} && mv -f {draft} {path})"

    def _cwd_script(self) -> str:
        return f"""printf '\\n%s%s%s\\n' {self._cwd_marker} "$PWD" {self._cwd_marker}"""


def _unset_line() -> str:
    host = active_host()
    return host.unset_line(settings=True) if host else ""
