"""Processes that outlive their command: started with `&`, or as jobs."""

import contextlib
from collections.abc import Iterator

from hermes_sdk.jobs import JobInfo, Jobs
from hermes_sdk.testing.check import Group, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness, require_dead

checks = Group(
    "background", fix="Return when the shell ends, and leave the sandbox and its processes running."
)


@checks.add()
def returns_at_once(trial: Trial) -> None:
    """A command returns while a process that it started still holds its output."""
    box = trial.sandbox()
    witness = Witness(box)
    box.expect(f"{witness.command} & echo started", "started\n")
    witness.dismiss()


@checks.add(fix=f"{checks.fix} Jobs, terminals and servers all depend on that.")
def lives_on(trial: Trial) -> None:
    """A background process is still running during later commands."""
    box = trial.sandbox()
    witness = Witness(box)
    box.expect(f"{witness.command} & {witness.wait_until_up}")
    witness.require_alive("the process outlives its command")


@checks.add()
def late_output(trial: Trial) -> None:
    """What a background process prints later neither shows in other results nor kills it."""
    box = trial.sandbox()
    box.expect(f"({Witness(box).command}; echo late; : >survived) &")
    box.expect(": >witness.ask; until [ -e survived ]; do sleep 0.05; done; echo clean", "clean\n")


@checks.add("full", fix="Build on StreamEnvironment. Only a live shell knows its earlier children.")
def wait(trial: Trial) -> None:
    """A later command can `wait` for a background process."""
    box = trial.sandbox()
    box.expect("sh -c 'sleep 0.2; exit 5' &")
    box.expect("wait $!", None, 5)


jobs = Group(
    "jobs", fix="Jobs are plain commands and files inside. Keep the sandbox running between commands."
)


@contextlib.contextmanager
def _jobs(box: TrialSandbox) -> Iterator[Jobs]:
    manager = Jobs(box.shell)
    try:
        yield manager
    finally:
        if not box.hung:
            box.call(manager.close, "closing the jobs")


def _finish(box: TrialSandbox, manager: Jobs, command: str) -> JobInfo:
    return box.call(lambda: manager.wait(manager.start(command).id, box.patience), "a job", box.patience)


@jobs.add()
def exit_code(trial: Trial) -> None:
    """A job's exit code is reported when it ends."""
    box = trial.sandbox()
    with _jobs(box) as manager:
        job = _finish(box, manager, "exit 6")
    require((job.running, job.exit_code) == (False, 6), "a finished job with exit code 6", show(job))


@jobs.add()
def output(trial: Trial) -> None:
    """A job's output can be read from any offset."""
    box = trial.sandbox()
    with _jobs(box) as manager:
        job = _finish(box, manager, "echo first; echo second >&2")
        found = box.call(lambda: (manager.read(job.id), manager.read(job.id, 6)), "reading a job")
    wanted = b"first\nsecond\n", b"second\n"
    require(found == wanted, show(wanted), show(found))


@jobs.add()
def inherits_state(trial: Trial) -> None:
    """A job has the shell's directory and exported variables."""
    box = trial.sandbox()
    box.expect("export KIT_JOB=inherited")
    with _jobs(box) as manager:
        job = _finish(box, manager, 'echo "$KIT_JOB $PWD"')
        found = box.call(lambda: manager.read(job.id), "reading a job").decode()
    require(found == f"inherited {box.dir}\n", f"inherited {box.dir}", show(found))


@jobs.add()
def kill(trial: Trial) -> None:
    """A job runs beside other commands until it is killed, with its children."""
    box = trial.sandbox()
    witness = Witness(box)
    with _jobs(box) as manager:
        job = box.call(lambda: manager.start(f"{witness.command} & wait"), "starting a job")
        box.expect(witness.wait_until_up)
        polled = box.call(lambda: manager.poll(job.id), "polling a job")
        require(polled.running, "a running job", show(polled))
        box.call(lambda: manager.kill(job.id), "killing a job")
        require_dead(box, "nothing of the job is left", witness)
