"""`Capability.STDERR`: `run_apart` gives two exact streams."""

from hermes_sdk._awaiting import awaited
from hermes_sdk.provider import Capability
from hermes_sdk.testing.check import Group, require, show
from hermes_sdk.testing.trial import Trial

checks = Group(
    "stderr",
    fix="Return (stdout, stderr, exit code) from run_apart, as the bytes that the command wrote. If the "
    "service carries only text or cuts output, take Capability.STDERR out of `capabilities`.",
    needs=Capability.STDERR,
)


def _expect(trial: Trial, command: str, stdout: bytes, stderr: bytes, code: int = 0) -> None:
    box = trial.sandbox()
    options = {"stdin": b""} if box.shell.takes_stdin else {}
    found = box.call(
        lambda: awaited(box.raw.run_apart(command, box.patience, **options)), "run_apart()", box.patience
    )
    require(
        found in ((stdout, stderr, code), [stdout, stderr, code]),
        f"run_apart({show(command)}) returns {show(stdout)}, {show(stderr)} and {code}",
        ", ".join(map(show, found)) if isinstance(found, tuple) else show(found),
    )


@checks.add()
def apart(trial: Trial) -> None:
    """run_apart returns stdout, stderr and the exit code, each in its place."""
    _expect(trial, "(echo out; echo error >&2; exit 3)", b"out\n", b"error\n", 3)


@checks.add()
def exact_bytes(trial: Trial) -> None:
    """Both streams carry bytes that are no text, and keep their blanks."""
    data, printf = b" \0\xff\xc3\r\n\n", r"printf ' \000\377\303\r\n\n'"
    _expect(trial, f"{printf}; {printf} >&2", data, data)


@checks.add()
def long_output(trial: Trial) -> None:
    """Each stream carries 4 MB."""
    flood = "head -c 4000000 /dev/zero | tr '\\000'"
    _expect(trial, f"{flood} o; {flood} e >&2", b"o" * 4_000_000, b"e" * 4_000_000)
