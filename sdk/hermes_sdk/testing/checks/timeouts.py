"""A timeout or a cancel ends all of its command, and nothing else."""

import threading
import time
from functools import partial

from hermes_sdk.testing.check import Failure, Group, describe, require, show
from hermes_sdk.testing.checks.state import kept
from hermes_sdk.testing.sandbox import Result, TrialSandbox, summarize
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness, require_dead

checks = Group(
    "timeout",
    fix="Pass `timeout` on, and let a second call run while the first is waiting: the kill happens inside "
    "the sandbox. Ending the client leaves the command running.",
)


def _time_out(box: TrialSandbox, command: str) -> Result:
    result = box.run(command, box.short_timeout)
    require(result["timed_out"] is True, f"{show(command)} times out", summarize(result))
    return result


def _plain_timeout(trial: Trial) -> Result:
    box = trial.sandbox()
    return _time_out(box, f"printf partial; {Witness(box).command}")


@checks.add()
def reported(trial: Trial) -> None:
    """A command that overruns is marked `timed_out`, with exit code 124."""
    result = trial.once(_plain_timeout)
    require(result["exit_code"] == 124, "exit code 124", summarize(result))


@checks.add(fix="Return the output that came before the timeout.")
def partial_output(trial: Trial) -> None:
    """Output from before the timeout is kept."""
    result = trial.once(_plain_timeout)
    require(result["output"].startswith("partial"), "the output 'partial'", summarize(result))


@checks.add()
def kills_descendants(trial: Trial) -> None:
    """A timeout kills the command's children and grandchildren."""
    box = trial.sandbox()
    child, grandchild = Witness(box, "child"), Witness(box, "grandchild")
    _time_out(box, f"({grandchild.command} & wait) & {child.command}")
    require_dead(box, "nothing of the command is left", child, grandchild)


@checks.add("full")
def kills_detached(trial: Trial) -> None:
    """A timeout kills a child that has left its parent, process group and session."""
    box = trial.sandbox()
    detached = Witness(box, "detached")
    _time_out(box, f"($(command -v setsid) {detached.command} >/dev/null 2>&1 &); {Witness(box).command}")
    require_dead(box, "nothing of the command is left", detached)


@checks.add()
def term_ignored(trial: Trial) -> None:
    """A timeout kills a command that ignores TERM."""
    box = trial.sandbox()
    stubborn = Witness(box, ignores_term=True)
    with kept(box):
        _time_out(box, f"trap '' TERM; {stubborn.command}")
    box.expect("trap - TERM")
    require_dead(box, "KILL follows TERM", stubborn)


@checks.add()
def busy_shell(trial: Trial) -> None:
    """A timeout ends a loop in the shell itself."""
    box = trial.sandbox()
    with kept(box):
        # As endless as `while :`, until the kit removes its files.
        _time_out(box, ": >spin; while [ -e spin ]; do :; done")


@checks.add()
def state_kept(trial: Trial) -> None:
    """After a timeout the state is kept, and the rest of the command never runs."""
    box = trial.sandbox()
    with kept(box):
        _time_out(box, f"{Witness(box).command}; : >rest; echo stale")
    require(not box.holds("[ -e rest ]"), "the command ends at the timeout", "its next part ran")


@checks.add()
def spares_earlier_jobs(trial: Trial) -> None:
    """A timeout leaves the background processes of earlier commands alone."""
    box = trial.sandbox()
    earlier = Witness(box, "earlier")
    box.expect(f"{earlier.command} >/dev/null 2>&1 & {earlier.wait_until_up}")
    _time_out(box, Witness(box).command)
    earlier.require_alive("an earlier job outlives the timeout")


@checks.add(fix="Do not cut the timeout short. It is in seconds.")
def not_early(trial: Trial) -> None:
    """A command that is silent for a while, within its timeout, ends by itself."""
    trial.sandbox().expect("sleep 1.1; echo patient", "patient\n")


@checks.add(fix="Pass create_environment's `timeout` on to the environment.")
def default(trial: Trial) -> None:
    """A command with no timeout of its own gets the one given to `create_environment`."""
    seconds = trial.sandbox().short_timeout
    box = trial.create(timeout=seconds)
    box.enter_fresh_directory()
    command = Witness(box).command
    result = box.call(lambda: box.shell.execute(command), "a command with no timeout of its own", seconds)
    require(result["timed_out"], f"a timeout after {seconds} s", summarize(result))


@checks.add(fix="Give the service the timeout in the unit that it takes, and no more than it allows.")
def usual(trial: Trial) -> None:
    """A command may have the core's default timeout, 180 seconds, or one that is not whole."""
    box = trial.sandbox()
    for seconds in (180, box.patience + 0.5):
        result = box.call(partial(box.shell.execute, "echo taken", seconds), "a quick command", box.patience)
        require(result["output"] == "taken\n", f"a timeout of {seconds} s is accepted", summarize(result))


@checks.add(
    fix="Set the client's own timeout from each call's `timeout`, and keep a quiet connection and its "
    "sandbox alive."
)
def long_command(trial: Trial) -> None:
    """A long and silent command is cut short by no client, proxy or idle timer."""
    seconds, box = trial.require_long_wait(), trial.sandbox()
    try:
        box.expect(f"sleep {seconds}; echo lasted", "lasted\n", timeout=seconds + box.patience)
    except Failure:
        raise
    except Exception as error:
        raise Failure(f"a command of {seconds} s ends by itself", describe(error)) from error


cancelling = Group("cancel", fix="Pass `cancel` on, and let a second call run while the first is waiting.")


def _cancel(box: TrialSandbox, command: str) -> Result:
    cancel = threading.Event()
    running = box.begin(command, 6 * box.patience, cancel=cancel)
    time.sleep(box.short_timeout)
    cancel.set()
    return box.finish(running, "a cancelled command")


@cancelling.add()
def reported_and_kept(trial: Trial) -> None:
    """A cancelled command is marked `cancelled`, with exit code 130, and the state is kept."""
    box = trial.sandbox()
    with kept(box):
        result = _cancel(box, f"{Witness(box).command}; echo stale")
    found = result["cancelled"], result["timed_out"], result["exit_code"]
    require(
        found == (True, False, 130), "(cancelled, timed_out, exit_code) is (True, False, 130)", show(found)
    )


@cancelling.add()
def kills(trial: Trial) -> None:
    """A cancelled command stops running."""
    box = trial.sandbox()
    witness = Witness(box)
    _cancel(box, witness.command)
    require_dead(box, "nothing of the command is left", witness)
