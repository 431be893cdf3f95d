"""Looks at this machine's processes, and at how hard the tests should try."""

import functools
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

SOAK = os.environ.get("HERMES_TEST_SOAK") == "1"
"""`make soak` sets it, and the sturdiness tests then run at full length."""


def unique_sleep():
    """A long sleep that no other test runs, to be found by `running`."""
    return f"sleep 900.{int.from_bytes(os.urandom(4)):010}"


def processes_with(part, text):
    """The live processes whose `cmdline` or `environ` holds the text, in any namespace."""
    # Not `Path.glob`: it raises ProcessLookupError when a process ends while it looks.
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return [pid for pid in pids if text.encode() in _read(pid, part).replace(b"\0", b" ")]


def running(sleep):
    return [pid for pid in processes_with("cmdline", sleep) if _read(pid, "cmdline").startswith(b"sleep\0")]


def parent_of(pid):
    return int(_read(pid, "stat").rpartition(b") ")[2].split()[1])


def children_of(pid):
    return [int(child) for child in _read(pid, f"task/{pid}/children").split()]


def name_of(pid):
    return os.fsdecode(_read(pid, "comm")).removesuffix("\n")


def kill(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def alive(pid):
    """A zombie is not."""
    return _read(pid, "stat").rpartition(b") ")[2][:1] not in (b"", b"Z")


def _read(pid, part):
    """Empty for a process that has ended, which any may do at any moment."""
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
