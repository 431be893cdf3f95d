"""A server calls environments from many threads."""

import threading

from hermes_sdk.testing.check import Group, require, show
from hermes_sdk.testing.sandbox import summarize
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.watchdog import Watchdog
from hermes_sdk.testing.witness import Witness

checks = Group(
    "concurrency", fix="Keep a call's data in local variables, and share no lock between environments."
)


@checks.add()
def own_results(trial: Trial) -> None:
    """Commands sent to one environment from several threads each get their own result."""
    box = trial.sandbox()
    running = [box.begin(f"echo begin {n}; sleep 0.05; echo end {n}; (exit {n})") for n in range(4)]
    for n, future in enumerate(running):
        result = box.finish(future, "one of four commands at once", 4 * box.patience)
        found, wanted = (result["output"], result["exit_code"]), (f"begin {n}\nend {n}\n", n)
        require(found == wanted, show(wanted), show(found))


@checks.add()
def environments_in_parallel(trial: Trial) -> None:
    """A long command in one environment does not hold up another."""
    first, second = trial.sandbox(), trial.started()
    cancel = threading.Event()
    running = first.begin(Witness(first).command, 6 * trial.patience, cancel=cancel)
    try:
        for _ in range(2):  # The second surely starts after the long command.
            second.finish(second.begin("sleep 0.1"), "a command in another environment")
        require(not running.done(), "both run at once", "the long command had ended")
    finally:
        cancel.set()
        first.finish(running, "a cancelled command")


@checks.add(fix="Bind no connection, event loop or child process to the thread that happened to make it.")
def any_thread(trial: Trial) -> None:
    """An environment works from a thread other than the one that first used it."""
    box = trial.sandbox()
    elsewhere = Watchdog()
    try:
        result = box.finish(
            elsewhere.start(lambda: box.shell.execute("echo moved", box.patience)), "a command"
        )
    finally:
        elsewhere.close()
    require(result["output"] == "moved\n", "the output 'moved'", summarize(result))
