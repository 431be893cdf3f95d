"""Narrows the search for a shell's processes on this host, which may have thousands of others.

A process stays in its parent's session or starts a new one. So no session that is older than a supervisor's
holds a process of that supervisor, and neither does the session of another supervisor.
"""

import os
from contextlib import suppress
from functools import cache

_BEING_BORN = 16
"""A process has its number a moment before /proc shows it."""

supervisors: set[int] = set()
"""Those that this process has started and not yet closed."""
os.register_at_fork(after_in_child=supervisors.clear)


def possible_relatives(supervisor: int) -> list[int]:
    """A number that later processes lie above, then all that may be the supervisor's. Empty if unknown."""

    @cache
    def may_be_ours(session: int) -> bool:
        if session in supervisors or not session:  # the kernel's, or one from outside this namespace
            return session == supervisor
        try:
            return _start_of(session) >= began
        except OSError:  # its leader has ended
            return True

    try:
        found, began = [int(_read("sys/kernel/ns_last_pid")) - _BEING_BORN], _start_of(supervisor)
        if os.getsid(supervisor) != supervisor:
            return []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(ProcessLookupError):
                if may_be_ours(os.getsid(pid)):
                    found.append(pid)
    except OSError:
        return []
    return found


def _start_of(pid: int) -> int:
    return int(_read(f"{pid}/stat").rpartition(b")")[2].split()[19])


def _read(name: str) -> bytes:
    with open(f"/proc/{name}", "rb", buffering=0) as file:  # a Path would intern every process number
        return file.read(4096)
