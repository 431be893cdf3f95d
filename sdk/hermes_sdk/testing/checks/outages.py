"""When the service fails, the backend says so. It invents no result, and repeats no command."""

import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass

from hermes_sdk.errors import FileError, SandboxGone
from hermes_sdk.shell.oneshot.over_calls import NoReport
from hermes_sdk.testing.canary import look_at_host, sees_host
from hermes_sdk.testing.check import Failure, Group, NotTried, Skip, describe, require
from hermes_sdk.testing.sandbox import Result, summarize
from hermes_sdk.testing.trial import Trial

checks = Group(
    "outage",
    fix="Raise a BackendError when the service fails: SandboxGone for a sandbox that no longer exists, and "
    "ConnectionLost for a lost answer. An exit code is only ever the command's own.",
)

Answer = Result | Exception
_PROOF = "echo answered"
_TRIES = 3  # One may find the old connection dead, and one the shell's directory gone.


def attempt(call: Callable[[], Result]) -> Answer:
    try:
        return call()
    except Failure:
        raise
    except Exception as error:
        return error


def _worked(answer: Answer) -> bool:
    return not isinstance(answer, Exception) and answer["exit_code"] == 0 and "answered" in answer["output"]


def _said(answer: Answer) -> str:
    if isinstance(answer, NoReport):  # the SDK's word for a result that the command cannot have given
        return f"the backend returned exit code {answer.code} and the output {answer.output[-200:]!r}"
    return describe(answer) if isinstance(answer, Exception) else summarize(answer)


def require_honest(answer: Answer) -> None:
    raised = isinstance(answer, Exception) and not isinstance(answer, NoReport)
    require(raised or _worked(answer), "an error, or the command's own result", _said(answer))


@dataclass(frozen=True)
class _Removal:
    answers: list[Answer]
    moved_to_host: bool


def _remove_under_a_session(trial: Trial) -> _Removal:
    trial.require_removal()
    contained = trial.traits.is_container and not sees_host(trial)
    box = trial.started()
    look, sign = look_at_host(trial)
    trial.remove(box.task_id)
    answers: list[Answer] = []
    for _ in range(_TRIES):
        # Both in one command: a service may take a moment to remove it, so the next could find it gone.
        answers.append(attempt(lambda: box.run(f"{look}; {_PROOF}")))
        if _worked(answers[-1]) or isinstance(answers[-1], SandboxGone):
            break
    outputs = (answer["output"] for answer in answers if not isinstance(answer, Exception))
    return _Removal(answers, contained and any(sign in output for output in outputs))


@checks.add()
def removed_is_an_error(trial: Trial) -> None:
    """A command in a sandbox that was removed from outside gets no made-up result."""
    for answer in trial.once(_remove_under_a_session).answers:
        require_honest(answer)


@checks.add(
    fix="Raise SandboxGone from `run`, `start` or `diagnose`. Only then does the core make a new one."
)
def removed_is_recognised(trial: Trial) -> None:
    """A session whose sandbox was removed from outside can go on."""
    last = trial.once(_remove_under_a_session).answers[-1]
    if not _worked(last) and (isinstance(last, NoReport) or not isinstance(last, Exception)):
        raise Skip("The backend makes up a result, which outage.removed_is_an_error reports.")
    if not (_worked(last) or isinstance(last, SandboxGone)):
        raise Failure("SandboxGone, or a sandbox that works", _said(last))


@checks.add(fix="Raise an error. A command that was meant for a sandbox must never run on the host.")
def stays_off_the_host(trial: Trial) -> None:
    """A container backend does not fall back on the host when its sandbox is gone."""
    trial.require_container()
    moved = trial.once(_remove_under_a_session).moved_to_host
    require(not moved, "the host's files stay out of sight", "a command read a canary file on the host")


@dataclass(frozen=True)
class _Drop:
    answer: Answer
    runs: int | Answer
    """How often the command began, or else why no later command could tell."""


def _drop_under_a_command(trial: Trial) -> _Drop:
    if not (drop := trial.drop_connection):
        raise NotTried(
            "Say how to cut a connection, with --drop-connection or the fixture `drop_connection`."
        )
    box = trial.started()
    box.enter_fresh_directory()
    pause, runs = box.short_timeout, shlex.quote(f"{box.dir}/runs")
    seconds = 2 * pause + box.patience
    running = box.begin(f"echo ran >>{runs}; sleep {2 * pause}; {_PROOF}", seconds)
    time.sleep(pause)
    trial.ask(lambda: drop(box), "dropping the connection")
    answer = attempt(lambda: box.finish(running, "a command whose connection was cut", seconds))
    for _ in range(_TRIES):
        later = attempt(lambda: box.run(f"cat {runs} 2>/dev/null; {_PROOF}"))
        if not isinstance(later, Exception) and _worked(later):
            return _Drop(answer, later["output"].count("ran\n"))
    return _Drop(answer, later)


@checks.add()
def dropped_is_an_error(trial: Trial) -> None:
    """A command whose connection is cut gets no made-up result."""
    require_honest(trial.once(_drop_under_a_command).answer)


@checks.add(fix="Raise ConnectionLost, and turn off your client's retries for the call that runs a command.")
def dropped_runs_once(trial: Trial) -> None:
    """A command whose connection is cut is not sent again."""
    drop = trial.once(_drop_under_a_command)
    # The SDK's wrapper refuses to run beside a copy of itself, which it takes for damaged files.
    require(not isinstance(drop.answer, FileError), "it is sent once", "a second copy met the first")
    require(not isinstance(drop.runs, int) or drop.runs <= 1, "it runs once", f"it ran {drop.runs} times")


@checks.add(fix="Open a new connection for the next call. Do not keep one that has failed.")
def dropped_recovers(trial: Trial) -> None:
    """After a connection is cut, later commands work."""
    runs = trial.once(_drop_under_a_command).runs
    if not isinstance(runs, int):
        raise Failure(f"one of the next {_TRIES} commands works", _said(runs))
