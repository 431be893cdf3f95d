"""Ranges of a file, and the types of file errors."""

import errno
import os
import random

import pytest

from hermes_sdk import FileError, InputError, StreamEnvironment
from hermes_sdk.files import Files


def test_a_range_is_the_same_as_a_slice(files, sandbox):
    data = random.Random(2).randbytes(100_000)
    (sandbox.work / "f").write_bytes(data)
    for offset, length in [(0, 0), (0, 1), (7, 4096), (99_999, 5), (100_000, 1), (10**30, 1), (90_000, None)]:
        assert files.read("f", offset, length) == data[offset:][:length]
    assert files.size("f") == len(data)


@pytest.mark.parametrize("kind", ["live"])
def test_a_range_of_a_huge_file_reads_only_itself(files, sandbox):
    with open(sandbox.work / "f", "wb") as file:
        file.seek(1 << 40)
        file.write(b"end")
    assert files.read("f", (1 << 40) - 9_000_000) == bytes(9_000_000) + b"end"
    assert files.read("/proc/self/status", 1, 3) == b"ame"


@pytest.mark.parametrize("kind", ["live"])
@pytest.mark.parametrize("bounds", [(-1, 1), (0, -1), (1.5, 1), (0, "1")])
def test_a_range_that_is_none_is_refused(files, bounds):
    with pytest.raises(InputError):
        files.read("f", *bounds)


def test_an_error_is_also_the_one_that_python_would_raise(files, sandbox, tmp_path):
    (sandbox.work / "f").touch()
    (sandbox.work / "d").mkdir()
    for kind, call in [
        (FileNotFoundError, lambda: files.read("is a directory")),
        (FileNotFoundError, lambda: files.download("nosuch", tmp_path / "x")),
        (FileNotFoundError, lambda: files.upload(tmp_path / "nosuch", "x")),
        (IsADirectoryError, lambda: files.read("d", 0, 0)),
        (IsADirectoryError, lambda: files.write("d", "")),
        (NotADirectoryError, lambda: files.read("f/x")),
        (NotADirectoryError, lambda: files.write("f/x", "")),
        (NotADirectoryError, lambda: files.write("f/x/y", "")),
    ]:
        with pytest.raises(kind) as raised:
            call()
        assert isinstance(raised.value, FileError) and str(raised.value).count("Cannot ") == 1


def test_what_may_not_be_read_or_written_is_a_permission_error(machine):
    (machine.work / "closed").mkdir(mode=0)
    (machine.work / "secret").touch(mode=0)
    # Without these capabilities, root obeys a file's mode too.
    prefix = ["env"] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    environment = StreamEnvironment(prefix=prefix, cwd=str(machine.work))
    files = Files(environment)
    try:
        for path in ("secret", "closed/f"):
            for call in (files.read, lambda path: files.write(path, "")):
                with pytest.raises(PermissionError) as raised:
                    call(path)
                assert raised.value.errno == errno.EACCES
    finally:
        environment.cleanup()
        (machine.work / "closed").chmod(0o700)
