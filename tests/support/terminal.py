"""The command line in a real pseudo-terminal."""

import os
import re
import select
import subprocess
import termios

from tests.support.machine import HERMES

ENTER, CTRL_C, CTRL_D, UP, DOWN = "\r", "\x03", "\x04", "\x1b[A", "\x1b[B"

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NEW_PROMPT = "\x1b[?2004h"  # a line editor switches bracketed paste on when it starts to read


class Terminal:
    def __init__(self, machine, *args, env=None):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (50, 250))
        terminal = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONPATH": str(machine.site)}
        self.process = subprocess.Popen(
            [*HERMES, *args],
            env={**os.environ, **terminal, **(env or {})},
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)
        self.raw = ""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)  # hangs up, as closing the window does
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    @property
    def text(self):
        return _ESCAPES.sub("", self.raw).replace("\r", "")

    def press(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, wanted):
        """Waits for `wanted` after the last match, and returns the plain text before it."""
        # Editors draw a space as a cursor movement at times, and change colour within a line.
        gap = f"(?:{_ESCAPES.pattern})*"
        pattern = re.compile(gap.join(r"(?: |\x1b\[\d*C)" if c == " " else re.escape(c) for c in wanted))
        while not (match := pattern.search(self.raw, self._seen)):
            assert self._read(), f"{wanted!r} never appeared in:\n{self.text}"
        before, self._seen = self.raw[self._seen : match.start()], match.end()
        return _ESCAPES.sub("", before).replace("\r", "")

    def prompt(self):
        """Waits until a new prompt reads keys, and returns the text before it."""
        return self.expect(_NEW_PROMPT)

    def enter(self, line):
        """Types at a prompt, and returns what appeared between that line and the next prompt."""
        self.press(line + ENTER)
        self.expect("\x1b[?2004l")
        return self.prompt()

    def wait(self):
        while self._read():
            pass
        return self.process.wait(10)

    def _read(self, timeout=60):
        if not select.select([self.master], [], [], timeout)[0]:
            return False
        try:
            data = os.read(self.master, 65536)
        except OSError:  # Linux's way to say that the other side is closed
            return False
        self.raw += data.decode(errors="replace")
        return bool(data)
