"""A process beside the shell, which is what `exec`, files and jobs are made of."""

from hermes_sdk.testing.check import Group, require, show
from hermes_sdk.testing.checks.state import kept
from hermes_sdk.testing.sandbox import summarize_process
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness, require_dead

_EVERY_BYTE = bytes(range(256))

checks = Group(
    "exec",
    fix="Carry a stream's bytes, or a call's line and output, unchanged. Keep start-up files such as "
    "BASH_ENV from redirecting or trapping anything.",
)


def _printing(data: bytes) -> str:
    return "printf '" + "".join(f"\\{byte:03o}" for byte in data) + "'"


@checks.add()
def streams_apart(trial: Trial) -> None:
    """A process's standard output and standard error arrive apart, as exact bytes."""
    out, err = _EVERY_BYTE, _EVERY_BYTE[::-1]
    trial.sandbox().expect_process(f"{_printing(out)}; {_printing(err)} >&2", out, err)


@checks.add()
def stdin(trial: Trial) -> None:
    """A process reads its input to the end, and finds it empty when it is given none."""
    box, data = trial.sandbox(), _EVERY_BYTE * 400
    box.expect_process("cat", data, stdin=data)
    box.expect_process("cat")


@checks.add()
def exit_code(trial: Trial) -> None:
    """A process's exit code is its own, also when that is 124."""
    box = trial.sandbox()
    for code in (0, 3, 124, 255):
        box.expect_process(f"exit {code}", code=code)


@checks.add(fix="Run processes in the shell's own sandbox. See the parallel checks.")
def inherits_state(trial: Trial) -> None:
    """A process starts with the shell's directory and exported variables."""
    box = trial.sandbox()
    box.expect("mkdir below && cd below && echo here >note && export KIT_EXEC=inherited")
    box.expect_process('echo "$KIT_EXEC $PWD"; cat note', f"inherited {box.dir}/below\nhere\n".encode())


@checks.add(fix="Let the SDK keep the shell's state, and pass `internal` on if you override `execute`.")
def leaves_state(trial: Trial) -> None:
    """A process changes neither the shell's directory nor its variables."""
    box = trial.sandbox()
    with kept(box):
        box.expect_process("cd / && export KIT_KEPT=changed")


@checks.add(fix="Start a process as a child of the stream or the call, so that the SDK can end it inside.")
def timeout(trial: Trial) -> None:
    """A process that overruns is killed with its children, and is marked `timed_out` with exit code 124."""
    box = trial.sandbox()
    child, grandchild = Witness(box, "child"), Witness(box, "grandchild")
    command = f"printf partial; ({grandchild.command} & wait) & {child.command}"
    done = box.exec(command, box.short_timeout)
    require(
        (done.timed_out, done.exit_code, done.stdout) == (True, 124, b"partial"),
        f"{show(command)} times out, with exit code 124 and the output 'partial'",
        summarize_process(done),
    )
    require_dead(box, "nothing of the process is left", child, grandchild)
