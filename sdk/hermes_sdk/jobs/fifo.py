"""Input for a job in a sandbox without perl: a named pipe, which `script` turns into a terminal."""

import re
import time
from collections.abc import Collection

from hermes_sdk._waiting import pause
from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.errors import FileError
from hermes_sdk.files.remote import run_process, run_script
from hermes_sdk.jobs.line import PATIENCE, Sight, Size, not_reading
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.snippets import TOOLS_PATH, script

_QUIET_SECONDS = 0.2
_PIECE = 1 << 16
_LONGEST_LINE = 1000
"""A terminal that collects lines cuts them at 4,095 bytes on Linux, and at 1,024 on macOS."""
_READING = re.compile(r"wait_woken|n_tty_read|\w*pipe_(read|wait)\w*")
_AWAIT_TERMINAL = """for pause in 0.01 0.05 0.1 0.3 1 1 2 5; do
[ -s "$files.tty" ] || [ -e "$files.exit" ] || sleep $pause; done; read -r _ terminal <"$files.tty"
"""


class FifoLine:
    """Each call is a process, and whether the job is waiting is always a guess."""

    is_live = False

    def __init__(self, environment: ShellEnvironment, files: str, tty: bool, notice: str) -> None:
        self.notice = notice
        self._environment = environment
        self._files = files
        self._tty = tty
        self._column = 0
        self._by_lines = False
        self._quiet: tuple[int, float] | None = None
        """The size of the output, and since when the job has seemed to be waiting with that."""

    def look(self, until: Collection[str] = (), offset: int = 0, seconds: float = 0) -> Sight | None:
        sight = self._glance()
        if self._quiet and not sight.waiting and "output" not in until:
            pause(_QUIET_SECONDS)
            return self._glance()
        return sight

    def peek(self, offset: int, limit: int) -> Sight | None:
        return self.look()

    def read(self, offset: int, limit: int) -> bytes | None:
        return None

    def write(self, data: bytes) -> int | None:
        before = self._glance().output_bytes
        for start in range(0, len(data), _PIECE):
            piece = self._in_parts(data[start : start + _PIECE])
            code = f"{TOOLS_PATH}[ -p {self._files}.in ] && cat 1<>{self._files}.in"
            try:
                request = Request(code, PATIENCE, Capture(1000), stdin=piece)
                if run_process(self._environment, "write to the job", request).exit_code:
                    return None
            except FileError:
                raise not_reading(start, len(data)) from None
            finally:
                self._quiet = None
        return before

    def close_input(self) -> bool:
        self._run("close the job's input", 'echo 1<>"$files.hold"')
        return True

    def resize(self, size: Size) -> bool:
        self._run("resize the terminal", f'stty rows {size.rows} cols {size.columns} <"$terminal"')
        self._quiet = None
        return True

    def release(self) -> None:
        """Nothing is held."""

    def _glance(self) -> Sight:
        lines = [line.split() for line in self._run("look at the job", script("job_look.sh")).splitlines()]
        facts = {words[0]: words[1:] for words in lines if words}
        processes = [words[1:] for words in lines if words[:1] == ["process"] and len(words) > 3]
        modes, size = facts.get("modes", []), int(next(iter(facts["size"]), 0))
        self._by_lines = "icanon" in modes
        hides = self._by_lines and "-echo" in modes
        readers = [name for state, channel, name, *_ in processes if _READING.fullmatch(channel)]
        # Without /proc, a prompt is all that there is to go by.
        prompts = not processes and size > 0 and facts["last"] == ["0"]
        asleep = "relaying" not in facts and not any(state in "RD" for state, *_ in processes)
        if not (asleep and (readers or prompts or hides or "-icanon" in modes)):
            self._quiet = None
        elif not self._quiet or self._quiet[0] != size:
            self._quiet = size, time.monotonic()
        waiting = bool(self._quiet and time.monotonic() - self._quiet[1] >= _QUIET_SECONDS)
        names = [name for _, _, name, *_ in processes]
        # The first is the job's own shell. On a pipe, its subshell and the holder of the pipe follow.
        return Sight(size, waiting, hides, (), names[1 if self._tty else 3 :])

    def _in_parts(self, data: bytes) -> bytes:
        """Ctrl-D hands a part of a line to the reader, and adds nothing to it."""
        if not self._by_lines:
            return data
        parts = bytearray()
        for byte in data:
            if byte not in b"\r\n\3\4" and self._column >= _LONGEST_LINE:
                parts.append(4)
                self._column = 0
            parts.append(byte)
            self._column = 0 if byte in b"\r\n\3\4" else self._column + 1
        return bytes(parts)

    def _run(self, action: str, code: str) -> str:
        code = _AWAIT_TERMINAL * self._tty + code
        return run_script(self._environment, action, code, files=self._files).decode("utf-8", "replace")
