"""Backends that break terminals and open pipes."""

from tests.kit.broken.entry import Broken
from tests.kit.broken.processes import replacing, tampering
from tests.kit.sound import BusyboxJail, Jail, variant


def changing(old, new):
    return tampering(lambda data: data.replace(old, new))


BROKEN = [
    Broken("is not clean for eight bits", "terminals.pipe", changing(b"\xff", b"\x7f")),
    Broken("has neither perl nor script", "terminals.available", BusyboxJail),
    Broken(
        "has no /dev/ptmx",
        "terminals.available",
        variant(Jail, options=lambda self: ["--tmpfs", "/dev", "--dev-bind", "/dev/null", "/dev/null"]),
    ),
    Broken("has no /dev/tty", "terminals.prompt", replacing("</dev/tty", "</dev/no")),
    Broken("swallows Ctrl-C", "terminals.ctrl_c", changing(b"\0\3", b"\0 "), hangs=True),
    Broken("cannot set a terminal's size", "terminals.size", replacing("0x5414", "0x5413"), hangs=True),
    Broken("breaks long lines", "terminals.long_line", changing(b"x" * 5000, b"x" * 4999 + b"\r")),
    Broken("hides its processes", "terminals.waiting", replacing("/task", "/none"), hangs=True),
    Broken("cannot send signals", "terminals.kill", replacing("hermes_sweep ", ":")),
]
