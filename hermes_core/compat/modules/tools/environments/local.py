"""Hermes Agent's host backend, which sandboxes such as bubblewrap wrap with a command of their own."""

import os
import shlex
import shutil
import signal
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hermes_core.compat.host import current_host
from hermes_core.compat.modules.tools.environments.base import BaseEnvironment
from hermes_core.compat.modules.tools.environments.base_output import ProcessHandle, _popen_bash
from hermes_core.compat.modules.tools.environments.base_output import _pipe_stdin as _pipe_stdin
from hermes_sdk import BackendUnavailable


class LocalEnvironment(BaseEnvironment):
    is_local = True
    uses_host_filesystem = True

    def __init__(
        self, cwd: str = "", timeout: int = 60, env: Mapping[str, str] | None = None, persistent: bool = True
    ) -> None:
        super().__init__(_resolve_local_initial_cwd(cwd), timeout, env, persist_env=persistent)
        self.init_session()

    def get_temp_dir(self) -> str:
        return tempfile.gettempdir()

    def cleanup(self) -> None:
        for path in (self._snapshot_path, self._cwd_file):
            Path(path).unlink(missing_ok=True)

    def _before_execute(self) -> None:
        self._recover_cwd()

    def _recover_cwd(self) -> None:
        """A command may have removed the directory that it ran in."""
        self.cwd = str(next(path for path in (Path(self.cwd), *Path(self.cwd).parents) if path.is_dir()))

    def _run_bash(
        self, cmd_string: str, *, login: bool = False, timeout: int = 120, stdin_data: str | None = None
    ) -> ProcessHandle:
        self._recover_cwd()
        options = (
            ["-l", "-c", _prepend_shell_init(cmd_string, _resolve_shell_init_files())]
            if login
            else ["-c", cmd_string]
        )
        return _popen_bash(
            [_find_bash(), *options],
            stdin_data,
            env=_make_run_env(self.env),
            cwd=self.cwd,
            start_new_session=True,
        )

    def _kill_process(self, proc: ProcessHandle) -> None:
        if pid := getattr(proc, "pid", None):
            with suppress(ProcessLookupError):  # a subclass need not start a group of its own
                os.killpg(pid, signal.SIGKILL)
        proc.kill()


def _find_bash() -> str:
    if bash := shutil.which("bash"):
        return bash
    raise BackendUnavailable("This backend needs bash, and there is none on the PATH.", hint="Install bash.")


def _make_run_env(env: Mapping[str, str] | None) -> dict[str, str]:
    """What the core gives every child process, which holds no credentials, and `env` on top."""
    host = current_host()
    inherited = host.bound.environ if host.bound else host.scope.launch.environ
    return {
        name: value for name, value in {**inherited, **(env or {})}.items() if name not in host.secret_keys
    }


def _resolve_local_initial_cwd(cwd: str) -> str:
    return os.path.normpath(current_host().scope.launch.cwd / os.path.expanduser(cwd or "."))


def _resolve_shell_init_files() -> list[str]:
    current_host().reads("TERMINAL_SHELL_INIT_FILES")
    listed = current_host().scope.get("terminal.shell_init_files", ())
    return [path for name in listed if os.path.isfile(path := os.path.expanduser(os.path.expandvars(name)))]


def _prepend_shell_init(cmd_string: str, files: Sequence[str]) -> str:
    return (
        "".join(f". {shlex.quote(file)} >/dev/null 2>&1 </dev/null; set +e\n" for file in files) + cmd_string
    )
