"""Clean-up works at any moment, any number of times, and leaves nothing."""

import contextlib
import shlex
import time

from hermes_sdk.errors import HermesError
from hermes_sdk.testing.check import Group, Skip, require
from hermes_sdk.testing.sandbox import summarize
from hermes_sdk.testing.trial import Trial, new_task_id
from hermes_sdk.testing.witness import Witness, require_dead

checks = Group(
    "cleanup", fix="Make cleanup() safe at any moment. A sandbox that is already gone is no error."
)


@checks.add()
def repeated(trial: Trial) -> None:
    """`cleanup()` can be called twice."""
    box = trial.started()
    box.close()
    box.call(box.raw.cleanup, "a second cleanup()", 2 * box.patience)


@checks.add()
def unused(trial: Trial) -> None:
    """`cleanup()` works before any command has run."""
    trial.sandbox()
    trial.create().close()


@checks.add("full", fix="Close the stream in cleanup(), without waiting for the command.")
def during_command(trial: Trial) -> None:
    """`cleanup()` ends a running command, which does not then report success."""
    pause, box = trial.sandbox().short_timeout / 2, trial.started()
    running = box.begin(f"sleep {2 * trial.patience}", 4 * trial.patience)
    time.sleep(pause)
    box.close()
    with contextlib.suppress(HermesError):
        result = box.finish(running, "the command that was running")
        require(result["exit_code"] != 0, "an error or a non-zero exit code", summarize(result))


@checks.add(fix="Call the base class's cleanup(), or put your own code in teardown().")
def kills_background(trial: Trial) -> None:
    """`cleanup()` ends the background processes of a backend whose machine lives on."""
    if trial.traits.is_container:
        raise Skip("A container's processes cannot be watched from another.")
    box, observer = trial.started(), trial.sandbox()
    if not box.holds(f"[ -d {shlex.quote(observer.dir)} ]"):
        raise Skip("Two environments share no files, so one cannot watch the other's processes.")
    witness = Witness(observer)
    box.expect(f"{witness.command} >/dev/null 2>&1 & {witness.wait_until_up}")
    box.close()
    require_dead(observer, "no process outlives clean-up", witness)


@checks.add(fix="Destroy the sandbox in teardown() when container_persistent is false.")
def leaves_nothing(trial: Trial) -> None:
    """A non-persistent container is not listed after clean-up."""
    trial.require_container()
    trial.require_removal()
    box = trial.started()
    box.close()
    require(box.eventually(lambda: not trial.lists(box.task_id)), "the sandbox is gone", "it is still listed")


@checks.add()
def after_removal(trial: Trial) -> None:
    """`cleanup()` works when the sandbox was destroyed from outside."""
    trial.require_removal()
    box = trial.started()
    trial.remove(box.task_id)
    box.close()


@checks.add()
def remove_unknown(trial: Trial) -> None:
    """`remove_sandbox()` accepts a sandbox that does not exist."""
    trial.require_removal()
    trial.remove(new_task_id())
