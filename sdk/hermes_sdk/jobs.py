"""Background jobs over any environment. Their output and exit code are files in the sandbox."""

import math
import os
import re
import shlex
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hermes_sdk.errors import BackendError, InputError
from hermes_sdk.files.receive import Receiver
from hermes_sdk.files.remote import MAKE_SCRATCH, TIMEOUT, path_word, run_script, unique_name
from hermes_sdk.shell.snippets import sweep_script

if TYPE_CHECKING:
    from hermes_sdk.shell.base import ShellEnvironment

_LONGEST_PAUSE = 0.5

# Runs in the session's own shell, so that the job inherits its functions and aliases. Being forked from a
# substitution keeps it out of `jobs`, `wait` and `$!`. The outer subshell survives a kill to record the code.
_START = r"""\command printf '<job %s>\n' "$(
    \set +ex
    if \command test -n "${{BASH_VERSION-}}"; then \set -m; fi
    (
        if \command test -n "${{BASH_VERSION-}}"; then \set -m; fi
        \trap '' HUP
        ( \set +m; \export HERMES_COMMAND_ID={tag}; \eval {command} ) >|{files}.out 2>&1 &
        \command printf %s "$!"
        \command read -r __hermes_stat <"/proc/$!/stat" && \command printf ' %s' "${{__hermes_stat##*) }}"
        \exec >/dev/null
        \command wait "$!"
        \command printf '%s\n' "$?" >|{files}.exit
    ) </dev/null 2>/dev/null &
)"
"""

# A job counts as running until its exit code is written, or it has been dead for longer than that takes.
# It is known by its number and start time: after a restart of the sandbox the number soon has a new owner.
# An orphaned subshell does not show the job's tag in /proc, so `stop` also takes its output's writers.
_STATE = """
alive() {
    kill -0 "$1" 2>/dev/null || return
    { read -r state <"/proc/$1/stat"; } 2>/dev/null || return 0
    set -- "$2" ${state##*) }
    [ "$2" != Z ] && [ "${21}" = "$1" ]
}
report() {
    for try in 1 2 3 4 5 6 7 8 9 10; do
        [ -s "$directory/$1.exit" ] && read -r code <"$directory/$1.exit" && break
        alive "$2" "$3" && code=running && break
        code=lost
        sleep 0.1 2>/dev/null || sleep 1
    done
    echo "$1 $code $({ wc -c <"$directory/$1.out"; } 2>/dev/null || echo 0)"
}
stop() {
    if [ ! -s "$directory/$1.exit" ] && alive "$3" "$4"; then pids=$3; else pids=; fi
    for file in /proc/[0-9]*/fd/[12]; do
        [ "$file" -ef "$directory/$1.out" ] && [ -f "$file" ] || continue
        file=${file#/proc/} && pids="$pids ${file%%/*}"
    done
    hermes_sweep "$2" $pids
}
"""


@dataclass(frozen=True)
class JobInfo:
    id: str
    command: str
    running: bool = True
    exit_code: int | None = None
    """None while it runs, and when it vanished without one, as in a restart of the sandbox."""
    output_bytes: int = 0
    killed: bool = False


class Jobs:
    def __init__(self, environment: "ShellEnvironment") -> None:
        self._environment = environment
        self._lock = threading.RLock()
        self._directory = ""
        self._jobs: dict[str, JobInfo] = {}
        self._processes: dict[str, str] = {}
        """Each job's number and start time, as `alive` takes them."""

    def start(self, command: str, *, cwd: str | None = None, env: Mapping[str, str] | None = None) -> JobInfo:
        """Starts it with the shell's directory, variables, functions and aliases, and returns at once."""
        if not command.strip() or "\0" in command:
            raise InputError(
                "A job needs a command, with no NUL character in it.", hint="Pass a shell command."
            )
        job = JobInfo(f"job-{os.urandom(4).hex()}", command)
        with self._lock:
            files = f"{self._make_directory()}/{job.id}"
            script = _START.format(tag=self._tag(job.id), command=shlex.quote(command), files=files)
            result = self._environment.execute(script, TIMEOUT, cwd=cwd, env=env, internal=True)
            started = re.search(r"^<job (\d+)(?:(?: \S+){19} (\d+))?.*>", result["output"], re.MULTILINE)
            if not started:
                cause = result["output"][-500:].strip() or f"exit code {result['exit_code']}"
                raise BackendError(f"The job did not start: {cause}", hint="Check that the shell can fork.")
            self._jobs[job.id], self._processes[job.id] = job, " ".join(started.groups("-"))
        return job

    def poll(self, id: str) -> JobInfo:
        with self._lock:
            self._refresh([self._known(id).id])
            return self._jobs[id]

    def list(self) -> list[JobInfo]:
        """Every job, oldest first. It asks the sandbox only about those that were still running."""
        with self._lock:
            self._refresh([job.id for job in self._jobs.values() if job.running])
            return [*self._jobs.values()]

    def read(self, id: str, offset: int = 0, limit: int = 1_000_000) -> bytes:
        """Up to `limit` bytes of what it has printed, both streams merged."""
        if offset < 0 or limit < 0:
            raise InputError("The offset and the limit cannot be negative.", hint="Both count bytes.")
        path = f"{self._directory}/{self._known(id).id}.out"
        receiver = Receiver(self._environment, path, f"read the output of {id}")
        output = bytearray()
        while len(output) < limit:
            piece = receiver.piece(offset + len(output), limit - len(output))
            output += piece
            if not piece or offset + len(output) >= receiver.size:
                break
        return bytes(output)

    def wait(self, id: str, timeout: float | None = None) -> JobInfo:
        """Returns when it ends or the time is up; `running` tells which. Other commands can run meanwhile."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        pause = 0.01
        while (job := self.poll(id)).running and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, _LONGEST_PAUSE)
        return job

    def kill(self, id: str) -> JobInfo:
        """Ends its whole process tree, and what it left behind if it has already exited."""
        with self._lock:
            was_running = self.poll(id).running
            self._run(f"kill {id}", sweep_script() + _STATE + self._stop_line(id))
            if was_running:
                self._jobs[id] = replace(self._jobs[id], killed=True)
            return self.poll(id)

    def close(self) -> None:
        """Kills every job and removes their files."""
        with self._lock:
            if not self._directory:
                return
            stops = "".join(f"{self._stop_line(id)} &\n" for id in self._jobs)
            reports = "".join(
                f"report {job.id} {self._processes[job.id]}\n" for job in self._jobs.values() if job.running
            )
            try:
                self._run(
                    "stop the jobs", f'{sweep_script()}{_STATE}{stops}wait\n{reports}rm -rf "$directory"'
                )
            finally:
                self._directory = ""
                self._jobs.clear()

    def _known(self, id: str) -> JobInfo:
        if id not in self._jobs:
            known = ", ".join(self._jobs) or "none"
            raise InputError(f"There is no job {id!r}.", hint=f"The jobs of this session: {known}.")
        return self._jobs[id]

    def _tag(self, id: str) -> str:
        return f"{self._environment.process_tag}{id}"

    def _stop_line(self, id: str) -> str:
        # The number of a process that has ended may be another's by now.
        return f"stop {id} {self._tag(id)} {self._processes[id] if self._jobs[id].running else ''}"

    def _make_directory(self) -> str:
        if self._directory:  # a command may have emptied the temporary directory
            self._run("start a job", '[ -d "$directory" ] || mkdir -p -m 700 "$directory"')
        else:
            script = MAKE_SCRATCH + 'printf %s "$scratch"'
            made = run_script(self._environment, "start a job", script, scratch_name=unique_name("jobs"))
            self._directory = path_word(os.fsdecode(made))
        return self._directory

    def _refresh(self, ids: Sequence[str]) -> None:
        ids = [id for id in ids if self._jobs[id].running or self._jobs[id].exit_code is not None]
        if not ids:
            return
        script = _STATE + "".join(f"report {id} {self._processes[id]}\n" for id in ids)
        for id, code, size in map(str.split, self._run("look at the jobs", script).decode().splitlines()):
            job = self._jobs[id] = replace(self._jobs[id], output_bytes=int(size))
            if job.running and code != "running":
                self._jobs[id] = replace(job, running=False, exit_code=None if code == "lost" else int(code))

    def _run(self, action: str, script: str) -> bytes:
        return run_script(self._environment, action, script, directory=self._directory)
