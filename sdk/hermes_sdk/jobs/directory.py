"""The directory in one sandbox that holds its jobs' files, and the scripts that work on them."""

import os
import re
import subprocess
import threading
from collections.abc import Iterable, Mapping
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from hermes_sdk import _forks
from hermes_sdk._waiting import Holding
from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import BackendError
from hermes_sdk.files.native import SMALL
from hermes_sdk.files.receive import Receiver
from hermes_sdk.files.remote import (
    MAKE_SCRATCH,
    MUST_EXIST,
    TEMPORARY,
    TIMEOUT,
    path_word,
    run_process,
    run_script,
    unique_name,
)
from hermes_sdk.host import start_client
from hermes_sdk.jobs.line import LONGEST_READ, Line, Size
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.snippets import TOOLS_PATH, one_line, script, sweep_script

if TYPE_CHECKING:
    from hermes_sdk.jobs.launch import Means

LONGEST_LOG = 64 << 20
TAIL = 1 << 20
"""How much of its newest output a keeper has, once the log takes no more."""
LOG_IS_FULL = (
    f"\n[The log is full at {LONGEST_LOG >> 20} MiB. The job goes on, and further output is dropped.]\n"
)
# cat passes each piece on at once, where head would buffer. The limit counts blocks of 512 bytes.
_RELAY = f"""{TOOLS_PATH}trap '' XFSZ
(ulimit -f {LONGEST_LOG // 512}; exec cat >>"$1") && exit
size=$(($(wc -c <"$1")))
if [ $size -ge {LONGEST_LOG} ]; then printf %s {quote(LOG_IS_FULL)} >>"$1"
else true >"${{1%.out}}.lost.$size"; fi
exec cat
"""
_NO_ROOM = "The disk with the sandbox's temporary directory is full. Delete some files there."
_STARTED = re.compile(rb"^<job ([\w.]+) (\d+)(?:(?: \S+){19} (\d+))?.*>", re.MULTILINE)


class Process(NamedTuple):
    job_id: str
    tag: str
    identity: str
    """Its number and start time, as scripts/job_state.sh takes them. Empty once it has ended."""


class JobDirectory:
    """Made on first use. `owner` is in its name, so that `remove_abandoned` finds it after a crash."""

    def __init__(self, environment: ShellEnvironment, owner: str) -> None:
        self.environment = environment
        self._name = unique_name(f"jobs-{owner}")
        self._lock = threading.Lock()
        self._path = ""
        self._janitor: subprocess.Popen[bytes] | None = None
        self._means: Means | None = None
        self.longest_part = SMALL if runtime_of(environment).file_api else LONGEST_READ
        """The most output that should come with a report. A file API carries more in fewer calls."""

    def start(
        self, job_id: str, command: str, cwd: str | None, env: Mapping[str, str] | None, first: str = ""
    ) -> Process:
        request = Request.checked(command, TIMEOUT, cwd=cwd, env=env)
        path = self._make()
        request.command = (
            # A command may have emptied the temporary directory.
            f"\\command test -d {path} || \\command -p mkdir -p -m 700 {path}; "
            f"__hermes_files={path}/{job_id}; __hermes_relay={quote(_RELAY)}; "
            f"__hermes_job={quote(command)}; {first}{one_line('job.sh')}"
        )
        request.like_shell = True
        done = run_process(self.environment, "start a job", request)
        if not (started := _STARTED.search(done.stdout)):
            cause = done.stderr[-500:].decode("utf-8", "replace").strip() or f"exit code {done.exit_code}"
            hint = _NO_ROOM if "space" in cause or "quota" in cause else "Check that the shell can fork."
            raise BackendError(f"The job did not start: {cause}", hint=hint)
        tag, pid, start = (part.decode() for part in started.groups(b"-"))
        return Process(job_id, f"{tag}job", f"{pid} {start}")

    def start_with_input(
        self, job_id: str, command: str, cwd: str | None, env: Mapping[str, str] | None, size: Size | None
    ) -> tuple[Process, Line]:
        """On a terminal of that size, or without one on a pipe."""
        from hermes_sdk.jobs import fifo, keeper, launch

        environment, path = self.environment, self._make()
        env = Request.checked(command, TIMEOUT, cwd=cwd, env=env).env
        setup = launch.setup_for(environment, command, env or {}, bool(size))
        if not (self._means and self._means.perl):  # it may have been installed since
            self._means = launch.Means.of(environment)
        if perl := self._means.perl:
            place, limits = f"{path} {job_id}", f"{LONGEST_LOG} {TAIL}"
            code = launch.with_keeper(environment, self._means, setup, size, place, limits)
            process = self.start(job_id, code, cwd, env)
            return process, keeper.KeeperLine(environment, perl, place, process.identity.split()[0])
        files = f"{path}/{job_id}"
        code = launch.with_fifo(environment, self._means, setup, size, files)
        process = self.start(job_id, code, cwd, env, launch.open_fifos(files))
        notice = launch.caveat(environment, self._means) if size else ""
        return process, fifo.FifoLine(environment, files, bool(size), notice)

    def report(self, processes: Iterable[Process]) -> list[list[str]]:
        """For each: the id, the exit code or `running` or `lost`, where its log gave out, and its size."""
        return [*map(_fields, self._run("look at the jobs", _reports(processes)).splitlines())]

    def report_and_read(self, process: Process, offset: int, limit: int) -> tuple[list[str], bytes]:
        """A job's report, and then some of its output, in one round trip."""
        id = process.job_id
        code = f"path=$directory/{id}.out{MUST_EXIST}{_reports([process])}part {id} {offset} {limit}"
        report, _, data = self._run(f"read the output of {id}", code).partition(b"\n")
        return _fields(report), data

    def stop(self, process: Process) -> None:
        self._run(f"kill {process.job_id}", f"{sweep_script()}stop {' '.join(process)}")

    def read(self, job_id: str, offset: int, limit: int) -> bytes:
        receiver = Receiver(self.environment, f"{self._path}/{job_id}.out", f"read the output of {job_id}")
        return b"".join(receiver.pieces(offset, limit))

    def remove(self, processes: list[Process]) -> None:
        """Stops the jobs first, and waits until nothing more is written here."""
        stops = "".join(f"stop {' '.join(process)} &\n" for process in processes)
        reports = _reports(process for process in processes if process.identity)
        try:
            if self._path:
                self._run("stop the jobs", f'{sweep_script()}{stops}wait\n{reports}rm -rf "$directory"')
        finally:
            if self._janitor and self._janitor.stdin:
                _forks.forget(self._janitor.stdin.fileno())
                self._janitor.communicate()

    def _make(self) -> str:
        with Holding(self._lock):
            if not self._path:
                code = MAKE_SCRATCH + 'printf %s "$scratch"'
                made = os.fsdecode(run_script(self.environment, "start a job", code, scratch_name=self._name))
                if getattr(self.environment, "on_host", False) and made.endswith(self._name):
                    self._janitor = self._start_janitor(made)
                self._path = path_word(made)
            return self._path

    def _start_janitor(self, path: str) -> "subprocess.Popen[bytes]":
        """The host is no sandbox that anybody prunes, so a process waits for our end."""
        code = f'{TOOLS_PATH}read -r _; rm -rf "$1" || rm -rf "$1"'
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        janitor = start_client(["/bin/sh", "-c", code, "sh", path], self.environment.scope, env=None, **quiet)
        assert janitor.stdin is not None
        _forks.keep_from_children(janitor.stdin.fileno())
        return janitor

    def _run(self, action: str, code: str) -> bytes:
        return run_script(self.environment, action, script("job_state.sh") + code, directory=self._path)


def _fields(report: bytes) -> list[str]:
    return report.decode("utf-8", "replace").split()


def _reports(processes: Iterable[Process]) -> str:
    return "".join(f"report {process.job_id} {process.identity}\n" for process in processes)


def remove_abandoned(environment: ShellEnvironment, owner: str) -> None:
    """Removes the files that crashed processes left. Call it only while nobody else uses the sandbox."""
    code = f'for base in {TEMPORARY}; do rm -rf "$base"/.hermes-jobs-{owner}-*; done'
    run_script(environment, "remove old job logs", code)
