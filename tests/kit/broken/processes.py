"""Backends that break processes beside the shell, and the files and jobs that are made of those."""

import tempfile
import threading
from pathlib import Path

from tests.kit.broken.entry import Broken, executing
from tests.kit.sound import PARALLEL, BusyboxJail, Duck, Host, Jail, Shell, variant


class Tampered:
    """A stream that changes what is written to it."""

    def __init__(self, stream, change):
        self.read, self.close = stream.read, stream.close
        self.write = lambda data: stream.write(change(data))


def tampering(change):
    """`change` must keep the length, or the two ends would lose step and nothing would run."""
    return variant(
        Host, environment=variant(Shell, start=lambda self, argv: Tampered(self.spawn(argv), change))
    )


def replacing(old, new):
    return tampering(lambda data: data.replace(old.encode(), new.ljust(len(old)).encode()))


def damages_long_writes(data):
    return data[:70_000] + b"????" + data[70_004:] if len(data) > 100_000 else data


def with_start_up_file(code):
    """Its image sets BASH_ENV, and the code in that file runs before each process."""

    def start(self, argv):
        file = Path(tempfile.mkdtemp(dir=self.cwd), "start-up")
        file.write_text(f"case $BASH_EXECUTION_STRING in *__hermes_command*) {code} ;; esac")
        return self.spawn(argv, env={"BASH_ENV": str(file)})

    return variant(Host, environment=variant(Shell, start=start))


def after_each_process(chore):
    def execute(real, command, timeout, **options):
        result = real(command, timeout, **options)
        if options.get("internal"):
            real(chore)
        return result

    return executing(execute)


def one_call_at_a_time():
    lock = threading.Lock()

    def execute(self, command, timeout=None, **options):
        with lock:
            return Duck.execute(self, command, timeout)

    return variant(Host, environment=variant(Duck, execute=execute), capabilities=PARALLEL)()


class KeepsOneStream(Shell):
    stream = None

    def start(self, argv):
        if self.stream:
            self.stream.process.terminate()
        self.stream = self.spawn(argv)
        return self.stream


BROKEN = [
    Broken("merges a process's streams", "exec.streams_apart", with_start_up_file("exec 2>&1")),
    Broken("gives a process no input", "exec.stdin", with_start_up_file("exec </dev/null")),
    Broken("has every process succeed", "exec.exit_code", with_start_up_file("trap 'exit 0' EXIT")),
    Broken(
        "hands a process's programs to a daemon",
        "exec.timeout",
        with_start_up_file('sh() { (env -u HERMES_COMMAND_ID setsid sh "$@" >/dev/null 2>&1 &); sleep 60; }'),
    ),
    Broken("expands a process's variables on the host", "exec.inherits_state", replacing("$KIT_EXEC", "")),
    Broken("loses its directory with a process", "exec.leaves_state", after_each_process("cd /")),
    Broken("loses its variables with a process", "exec.leaves_state", after_each_process("unset KIT_KEPT")),
    Broken(
        "declares PARALLEL, and gives each stream a /tmp of its own",
        "parallel.same_files exec.inherits_state",
        variant(Jail, capabilities=PARALLEL, options=lambda self: ["--tmpfs", "/tmp"]),
    ),
    Broken(
        "declares PARALLEL, and makes a new jail on the same disk for each stream",
        "parallel.same_processes",
        variant(Jail, capabilities=PARALLEL),
        hangs=True,
    ),
    Broken("declares PARALLEL, and queues its calls", "parallel.at_once", one_call_at_a_time, hangs=True),
    Broken(
        "declares PARALLEL, and ends one stream to open the next",
        "parallel.at_once",
        variant(Host, environment=KeepsOneStream, capabilities=PARALLEL),
        hangs=True,
    ),
    Broken("has neither perl nor a second stream", "parallel.no_turns", BusyboxJail),
    Broken(
        "is not clean for eight bits",
        "exec.stdin files.binary",
        tampering(lambda data: data.replace(b"\xff", b"\x7f")),
    ),
    Broken("damages long input", "files.large", tampering(damages_long_writes)),
    Broken("never replaces a file", "files.overwrite", replacing("mv -f", "mv -n")),
    Broken("does not quote paths", "files.odd_names", replacing('"$path"', "$path")),
    Broken(
        "creates what it is asked to read",
        "files.missing",
        replacing('fail "no such file or directory"', ': >"$path"'),
    ),
    Broken("expands $? on the host", "jobs.exit_code", replacing("=$?;", "=0;")),
    Broken("expands variables on the host", "jobs.inherits_state", replacing("$KIT_JOB", "")),
    Broken("drops a job's standard error", "jobs.output", replacing('.pipe" 2>&1', '.pipe" 2>&-')),
    Broken("cannot send signals", "jobs.kill", replacing("hermes_sweep ", ":")),
]
