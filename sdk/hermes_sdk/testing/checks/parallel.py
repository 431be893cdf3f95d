"""`Capability.PARALLEL` is true where it is declared, and a backend that takes turns is told so."""

import threading

from hermes_sdk.environment import StreamEnvironment
from hermes_sdk.provider import Capability
from hermes_sdk.testing.check import Failure, Group, Skip, require
from hermes_sdk.testing.sandbox import TrialSandbox, summarize, summarize_process
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness

checks = Group(
    "parallel",
    fix="Take Capability.PARALLEL out of `capabilities`, which is right for a prefix that makes a new "
    "sandbox each time. Or create the sandbox once, and have every stream or call enter that one.",
)


def _declaring(trial: Trial) -> TrialSandbox:
    box = trial.sandbox()
    if box.runtime.own_execute:
        raise Skip("The environment overrides `execute`, so its Capability.PARALLEL is not used.")
    return box


def _require_overlap(box: TrialSandbox) -> None:
    """A command and two processes each wait for the other two, so none ends unless all three run at once."""
    meet = ": >{}; until [ -e 0 ] && [ -e 1 ] && [ -e 2 ]; do sleep 0.05; done"
    expected, cancel = "a command and two processes run at the same time", threading.Event()
    # Connecting does not count against a call's own timeout, but it does against the others'.
    seconds = 2 * box.patience
    command = box.begin(meet.format(0), seconds, cancel=cancel)
    processes = [box.begin_process(meet.format(n), seconds, cancel=cancel) for n in (1, 2)]
    try:
        result = box.finish(command, "a command beside two processes", seconds)
        require(result["exit_code"] == 0, expected, f"the command waited in vain: {summarize(result)}")
        for process in processes:
            done = box.finish(process, "a process beside a command", seconds)
            require(done.exit_code == 0, expected, f"a process waited in vain: {summarize_process(done)}")
    finally:
        cancel.set()


@checks.add(needs=Capability.PARALLEL)
def same_files(trial: Trial) -> None:
    """With `Capability.PARALLEL`, a second stream or call sees the files of the first."""
    box = _declaring(trial)
    box.expect("echo first >from-shell")
    done = box.exec("cat from-shell && echo second >from-process")
    require(done.stdout == b"first\n", "a process reads what a command wrote", summarize_process(done))
    result = box.run("cat from-process")
    require(result["output"] == "second\n", "a command reads what a process wrote", summarize(result))


@checks.add(needs=Capability.PARALLEL)
def same_processes(trial: Trial) -> None:
    """With `Capability.PARALLEL`, a second stream or call can signal the processes of the first."""
    box = _declaring(trial)
    witness = Witness(box, hears_urg=True)
    box.expect(f"{witness.command} >/dev/null 2>&1 & {witness.wait_until_up}")
    # In another sandbox the number may be any process's, and URG harms none.
    done = box.exec(f"kill -s URG {witness.pid()}")
    expected = "a signal from a process reaches what a command started"
    require(done.exit_code == 0, expected, summarize_process(done))
    require(box.eventually(lambda: witness.answered(box)), expected, "it went to another process")


@checks.add(
    fix="Hold no lock while a stream is open or a call is under way, and keep an earlier one open. "
    "Or take Capability.PARALLEL out of `capabilities`.",
    needs=Capability.PARALLEL,
)
def at_once(trial: Trial) -> None:
    """With `Capability.PARALLEL`, a second stream or call runs while the first is under way."""
    _require_overlap(_declaring(trial))


@checks.add(
    "advice",
    fix="Remove that cause if you can. Until then `exec`, file calls and job calls wait for a running "
    "command, and can be cancelled while they wait.",
)
def no_turns(trial: Trial) -> None:
    """`exec`, file calls and job calls do not take turns with the shell's commands."""
    box = trial.sandbox()
    if box.call(box.runtime.takes_turns, "connecting"):
        raise Failure("processes run beside the shell", f"they take turns with it, because {_cause(box)}")
    if not box.runtime.parallel:  # or else `at_once` has shown it
        _require_overlap(box)


def _cause(box: TrialSandbox) -> str:
    if box.runtime.own_execute:
        return "the environment overrides `execute`. Move that code to `start` or `run`."
    declare = "declare `capabilities = frozenset({Capability.PARALLEL})` on the provider."
    if isinstance(box.raw, StreamEnvironment):
        return (
            "the sandbox has no perl and only one stream. Put perl in the image, or, if a second `start` "
            f"reaches the same sandbox, {declare}"
        )
    return f"only one call is made at a time. If a second call can run during the first, {declare}"
