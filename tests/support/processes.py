"""Looks at this machine's processes, and at how hard the tests should try."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

SOAK = os.environ.get("HERMES_TEST_SOAK") == "1"
"""`make soak` sets it, and the sturdiness tests then run at full length."""


def unique_sleep():
    """A long sleep that no other test runs, to be found by `running`."""
    return f"sleep 900.{int.from_bytes(os.urandom(4)):010}"


def processes_with(part, text):
    """The live processes whose `cmdline` or `environ` holds the text, in any namespace."""
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        try:
            if text.encode() in path.read_bytes().replace(b"\0", b" "):
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def running(sleep):
    return [pid for pid in processes_with("cmdline", sleep) if _read(pid, "cmdline").startswith(b"sleep\0")]


def parent_of(pid):
    return int(_read(pid, "stat").rpartition(b") ")[2].split()[1])


def alive(pid):
    """A zombie is not."""
    return _read(pid, "stat").rpartition(b") ")[2][:1] not in (b"", b"Z")


def _read(pid, part):
    try:
        return Path(f"/proc/{pid}/{part}").read_bytes()
    except OSError:
        return b""


@functools.cache
def require_bwrap():
    try:
        subprocess.run(
            ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"], check=True, capture_output=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        give_up = pytest.fail if os.environ.get("HERMES_TEST_REQUIRE_ENGINES") == "1" else pytest.skip
        give_up(f"bubblewrap does not work here: {error}")
