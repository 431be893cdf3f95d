"""The SDK's file transfer works over this backend."""

import random
import uuid

from hermes_sdk.errors import FileError
from hermes_sdk.files import Files
from hermes_sdk.testing.check import Failure, Group, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial

checks = Group(
    "files",
    fix="Files travel as the input and output of commands. See the stdin and bytes checks, and give the "
    "sandbox the POSIX tools.",
)


def _round_trip(box: TrialSandbox, name: str, data: bytes) -> None:
    files, path = Files(box.shell), f"{box.dir}/{name}"
    box.call(lambda: files.write(path, data), "writing a file", box.patience)
    found = box.call(lambda: files.read(path), "reading a file", box.patience)
    require(found == data, f"{show(name)} holds {show(data)}", show(found))


@checks.add()
def shared_with_commands(trial: Trial) -> None:
    """Commands see a written file, and a file that a command wrote can be read."""
    box = trial.sandbox()
    files = Files(box.shell)
    box.call(lambda: files.write(f"{box.dir}/note", "written\n"), "writing a file")
    box.expect("cat note; echo answered >reply", "written\n")
    found = box.call(lambda: files.read(f"{box.dir}/reply"), "reading a file")
    require(found == b"answered\n", "b'answered\\n'", show(found))


@checks.add()
def binary(trial: Trial) -> None:
    """A file may hold every byte value."""
    _round_trip(trial.sandbox(), "binary", bytes(range(256)))


@checks.add()
def overwrite(trial: Trial) -> None:
    """Writing replaces a file, also with nothing."""
    box = trial.sandbox()
    for data in (b"a long first version", b"short", b""):
        _round_trip(box, "versions", data)


@checks.add()
def large(trial: Trial) -> None:
    """A file of 1 MB goes in and out unchanged."""
    _round_trip(trial.sandbox(), "large", random.Random(0).randbytes(1_000_000))


@checks.add()
def odd_names(trial: Trial) -> None:
    """A path may hold spaces, quotes, dollars and Unicode, and its directories are made."""
    _round_trip(trial.sandbox(), 'new dir/-it\'s "é" $(x) *', b"odd")


@checks.add()
def missing(trial: Trial) -> None:
    """Reading a file that does not exist is a FileError."""
    box = trial.sandbox()
    try:
        found = box.call(lambda: Files(box.shell).read(f"{box.dir}/missing"), "reading a file")
    except FileError:
        return
    raise Failure("a FileError", f"it returned {show(found)}")


@checks.add()
def tree(trial: Trial) -> None:
    """A directory goes in and out with its files and their executable bits."""
    box, host = trial.sandbox(), trial.host_dir / uuid.uuid4().hex
    script = host / "up" / "bin" / "tool"
    script.parent.mkdir(parents=True)
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    files = Files(box.shell)
    box.call(lambda: files.upload(host / "up", f"{box.dir}/tree"), "uploading", box.patience)
    box.expect("ls -l tree/bin/tool | cut -c 1-4; echo made >tree/result", "-rwx\n")
    box.call(lambda: files.download(f"{box.dir}/tree", host / "down"), "downloading", box.patience)
    found = {path.name: path.read_text() for path in (host / "down").rglob("*") if path.is_file()}
    require(found == {"tool": "#!/bin/sh\n", "result": "made\n"}, "the files tool and result", show(found))
