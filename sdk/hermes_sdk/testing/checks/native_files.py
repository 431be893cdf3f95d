"""`Capability.FILES`: the service's file API reaches the files that commands see."""

import random
from shlex import quote
from typing import Any

from hermes_sdk._awaiting import awaited
from hermes_sdk.errors import FileError
from hermes_sdk.files import Files
from hermes_sdk.files.checksum import DEFINE_CHECKSUM, Checksum
from hermes_sdk.provider import Capability
from hermes_sdk.testing.check import Failure, Group, describe, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial

checks = Group(
    "native_files",
    fix="Make read_file and write_file move exact bytes at the absolute path that commands see, or take "
    "Capability.FILES out of `capabilities`.",
    needs=Capability.FILES,
)


def _call(box: TrialSandbox, method: str, name: str, *data: bytes) -> Any:
    path = f"{box.dir}/{name}"
    return box.call(lambda: awaited(getattr(box.raw, method)(path, *data)), f"{method}()", 3 * box.patience)


def _there_and_back(box: TrialSandbox, name: str, data: bytes) -> None:
    """A command judges each way alone, so that two faults cannot undo each other."""
    _call(box, "write_file", name, data)
    checksum = Checksum()
    checksum.update(data)
    seen = box.output(f"({DEFINE_CHECKSUM}checksum <{quote(name)} && wc -c <{quote(name)}) 2>&1 || :")
    expected = f"a command finds in {show(name)} the {len(data):,} bytes that write_file was given"
    require(checksum.matches(seen.encode()), expected, f"its checksum and size are {show(seen)}")
    box.expect(f"cp {quote(name)} {quote(name + '.copy')}")
    found = _call(box, "read_file", f"{name}.copy")
    require(found == data, f"read_file returns the bytes {show(data)}", show(found))


@checks.add()
def exact_bytes(trial: Trial) -> None:
    """Commands and the file API see the same files, with every byte value unchanged."""
    _there_and_back(trial.sandbox(), "bytes", bytes(range(256)) + b"\r\n \n")


@checks.add()
def replaces(trial: Trial) -> None:
    """write_file replaces all that a file held."""
    box = trial.sandbox()
    for data in (b"a long first version", b"short"):
        _there_and_back(box, "versions", data)


@checks.add(fix="Send the path as a parameter that your HTTP client encodes, never pasted into a URL.")
def odd_names(trial: Trial) -> None:
    """A path may hold spaces, quotes, Unicode and the characters that a URL reserves."""
    _there_and_back(trial.sandbox(), 'it\'s "é" 100%25 a+b&c?d#e $(x)', b"odd")


@checks.add(fix="Set `max_file_bytes` on the environment to the most that one call of the service moves.")
def largest_piece(trial: Trial) -> None:
    """One call moves `max_file_bytes` each way."""
    box = trial.sandbox()
    _there_and_back(box, "largest", random.Random(0).randbytes(box.shell.max_file_bytes))
    box.expect("rm -f largest largest.copy")


@checks.add(fix="Raise FileNotFoundError when the service has no such file. Keep SandboxGone for a sandbox.")
def missing(trial: Trial) -> None:
    """read_file raises FileNotFoundError for a file that does not exist."""
    box = trial.sandbox()
    try:
        found = _call(box, "read_file", "missing")
    except (FileNotFoundError, FileError):
        return
    except Failure:
        raise
    except Exception as error:
        raise Failure("FileNotFoundError", describe(error)) from error
    raise Failure("FileNotFoundError", f"it returned {show(found)}")


@checks.add(
    fix="The file API must read and write inside a directory of mode 700 that the commands' user owns."
)
def transfers(trial: Trial) -> None:
    """A session's write and its read of a range work through the file API."""
    box, data = trial.sandbox(), random.Random(1).randbytes(200_000)
    files, path = Files(box.shell), f"{box.dir}/new/file"
    box.call(lambda: files.write(path, data), "writing a file", box.patience)
    found = box.call(lambda: files.read(path, 1000, 100_000), "reading a range", box.patience)
    require(found == data[1000:101_000], "the bytes 1,000 to 101,000 of what was written", show(found))
