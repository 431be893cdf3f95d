"""Jobs that can be talked to, on a terminal or on a pipe."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from hermes_sdk.errors import Unsupported
from hermes_sdk.jobs import JobInfo, Jobs
from hermes_sdk.testing.check import Failure, Group, Skip, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness, require_dead

checks = Group(
    "terminals",
    fix="Carry bytes unchanged, control characters included. Mount /proc and /dev/pts in the sandbox, and "
    "keep its processes running between commands.",
)


class _Conversation:
    def __init__(self, box: TrialSandbox, jobs: Jobs, job: JobInfo) -> None:
        self._box, self.jobs, self.id = box, jobs, job.id

    def say(self, data: str | bytes) -> None:
        self._box.call(lambda: self.jobs.write(self.id, data), "writing to a job", self._box.patience)

    def wait(self, **condition: Any) -> JobInfo:
        box = self._box
        return box.call(lambda: self.jobs.wait(self.id, box.patience, **condition), "a job", box.patience)

    def output(self) -> bytes:
        return self._box.call(lambda: self.jobs.read(self.id), "reading a job")

    def hear(self, text: str) -> None:
        if self.wait(pattern=re.escape(text)).matched is None:
            raise Failure(f"the job prints {show(text)}", f"it printed {show(self.output()[-300:])}")

    def require_end(self, code: int) -> None:
        job = self.wait()
        require((job.running, job.exit_code) == (False, code), f"the job ends with {code}", show(job))


@contextlib.contextmanager
def _talking(box: TrialSandbox, command: str, **how: Any) -> Iterator[_Conversation]:
    jobs = Jobs(box.shell)
    try:
        yield _Conversation(box, jobs, box.call(lambda: jobs.start(command, **how), "starting a job"))
    except Unsupported as refusal:
        raise Skip(refusal.message) from None
    finally:
        if not box.hung:
            box.call(jobs.close, "closing the jobs")


@checks.add()
def pipe(trial: Trial) -> None:
    """A job on a pipe gets each write while it runs, byte for byte, and ends when the pipe is closed."""
    box, data = trial.sandbox(), bytes(range(256))
    with _talking(box, 'read -r word; echo "got $word"; cat', stdin=True) as job:
        job.say("first\n")
        job.hear("got first")
        job.say(data)
        box.call(lambda: job.jobs.close_input(job.id), "closing a job's input")
        job.require_end(0)
        require(job.output() == b"got first\n" + data, "all 256 bytes come back", show(job.output()))


@checks.add("advice", fix="Put perl or util-linux's `script` in the image, and mount /dev/pts.")
def available(trial: Trial) -> None:
    """A job can have a terminal."""
    try:
        with _talking(trial.sandbox(), "true", tty=True):
            pass
    except Skip as refusal:
        raise Failure("a job starts with tty=True", str(refusal)) from None


@checks.add()
def prompt(trial: Trial) -> None:
    """A password prompt on /dev/tty is answered without an echo, and the job's exit code is its own."""
    ask = "stty -echo; printf 'Word: ' >/dev/tty; read -r word </dev/tty"
    with _talking(
        trial.sandbox(), f'{ask}; [ -t 0 ] && [ -t 1 ] && echo "${{#word}} keys"; exit 7', tty=True
    ) as job:
        job.hear("Word: ")
        job.say("sesame\n")
        job.hear("6 keys")
        job.require_end(7)
        require(b"sesame" not in job.output(), "the answer is not echoed", show(job.output()))


@checks.add(fix="Start the stream without ignoring SIGINT, and pass the byte 3 on unchanged.")
def ctrl_c(trial: Trial) -> None:
    """Ctrl-C interrupts the program on a terminal, which ends with 130."""
    with _talking(trial.sandbox(), "sh -c 'echo asleep; exec sleep 600'", tty=True) as job:
        job.hear("asleep")
        job.say("\3")
        job.require_end(130)


@checks.add()
def size(trial: Trial) -> None:
    """A terminal has the size that was asked for, and can be resized."""
    box = trial.sandbox()
    with _talking(box, "stty size; read -r _; stty size", tty=True, size=(31, 101)) as job:
        job.hear("31 101")
        box.call(lambda: job.jobs.resize(job.id, 42, 122), "resizing a terminal")
        job.say("\n")
        job.hear("42 122")


@checks.add()
def long_line(trial: Trial) -> None:
    """A line of 10,000 characters reaches the program whole, though a terminal holds only 4,095."""
    with _talking(trial.sandbox(), 'echo ready; read -r line; echo "${#line} long"', tty=True) as job:
        job.hear("ready")
        job.say("x" * 10_000 + "\n")
        job.hear("10000 long")


@checks.add("advice", fix="Mount /proc, and let a process read the files of its own children there.")
def waiting(trial: Trial) -> None:
    """A job counts as waiting for input at a prompt, and not while it sleeps."""
    box = trial.sandbox()
    with _talking(box, "printf 'Go? '; read -r _; echo asleep; sleep 600", tty=True) as job:
        asking = job.wait(until="input")
        require(asking.waiting_for_input, "a job at a prompt is waiting for input", show(asking))
        job.say("y\n")
        job.hear("asleep")
        asleep = box.call(lambda: job.jobs.wait(job.id, 0.5, until="input"), "a job")
        require(asleep.running and not asleep.waiting_for_input, "a sleeping job is not", show(asleep))


@checks.add()
def kill(trial: Trial) -> None:
    """Killing a job on a terminal ends its children, also those that ignore a hang-up."""
    box = trial.sandbox()
    witness = Witness(box)
    with _talking(box, f"trap '' HUP; {witness.command} & wait", tty=True) as job:
        box.expect(witness.wait_until_up)
        box.call(lambda: job.jobs.kill(job.id), "killing a job")
        require_dead(box, "nothing of the job is left", witness)
