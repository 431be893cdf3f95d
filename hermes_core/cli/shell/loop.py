"""Reads commands, runs them on the session and shows what became of them."""

import io
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from hermes_core.cli.asking import ask_in_terminal
from hermes_core.cli.attach import attach
from hermes_core.cli.output import report, warn
from hermes_core.cli.shell.prompt import typed_commands
from hermes_core.cli.shell.syntax import whole_commands
from hermes_core.sessions import Approval, ApprovalRequest, Session
from hermes_sdk import CommandRefused, HermesError, InputError

_HELP = """\
Enter       run the command, or go on to a new line if it is unfinished
Alt-Enter   add a line
Ctrl-C      stop the running command, or clear the line
Up, Ctrl-R  history (a command that starts with a space is not saved)
/tty CMD    run CMD on a terminal of its own, as vim, top or python need
/reload     read config.yaml and .env again
exit        leave, as does Ctrl-D"""

_EXIT = re.compile(r"(?:/?exit|/quit)(?:\s+(\d{1,9}))?")


class Shell:
    def __init__(self, session: Session, *, interactive: bool) -> None:
        self._session = session
        self._interactive = interactive
        self._status = 0
        self._line_open = False

    def run(self) -> int:
        """Returns the last command's status."""
        if self._interactive:
            print("Type /help for the keys. Ctrl-D leaves.", file=sys.stderr)
            commands = typed_commands(self._session, lambda: self._status)
        else:
            lines = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "surrogateescape")
            commands = whole_commands(lines)
        for command in commands:
            if leave := _EXIT.fullmatch(command.strip()):
                return int(leave[1] or self._status) % 256
            try:
                self._dispatch(command)
            except HermesError as error:
                report(error)
                self._status = 126 if isinstance(error, CommandRefused) else 125
                if self._session.closed or not self._interactive:  # a script may count on this command
                    break
            except KeyboardInterrupt:
                if not self._interactive:
                    raise
                self._status = 130
        return self._status

    def _dispatch(self, command: str) -> None:
        match command.strip():
            case "":
                pass
            case "/help":
                print(_HELP)
            case "/reload":
                self._session.reload()
                self._status = 0
                warn(f"Reloaded. Commands run on {self._session.backend}.")
            case words if words.split(maxsplit=1)[0] == "/tty":
                self._attach(words.removeprefix("/tty").strip())
            case _:
                self._execute(command)

    def _attach(self, command: str) -> None:
        if not (command and self._interactive):
            raise InputError("/tty needs a command, and a terminal.", hint="At the prompt, try `/tty top`.")
        self._status = attach(self._session, command, cwd=None, timeout=None, approve=ask_in_terminal) % 256

    def _execute(self, command: str) -> None:
        cancel = threading.Event()

        def interrupt(number: int, frame: object) -> None:
            self._line_open = True  # the terminal has echoed ^C
            # A script ends here anyway. At a prompt, the first one went unheard: the output may be blocked.
            if cancel.is_set() or not self._interactive:
                raise KeyboardInterrupt
            cancel.set()

        try:
            with _on_interrupt(interrupt):
                approve = self._ask if self._interactive else None
                result = self._session.run(command, on_output=self._show, approve=approve, cancel=cancel)
        finally:
            if self._interactive and self._line_open:  # or the prompt would overwrite it
                self._show("\n")
        for notice in result.notices:
            warn(notice)
        if result.timed_out:
            warn("The command ran out of time. terminal.timeout sets the limit.")
        if result.cancelled:
            raise KeyboardInterrupt
        self._status = result.exit_code if 0 <= result.exit_code < 256 else 255

    def _ask(self, request: ApprovalRequest) -> bool | Approval:
        self._line_open = True  # until the answer's Enter
        with _on_interrupt(signal.default_int_handler):
            answer = ask_in_terminal(request)
        self._line_open = False
        return answer

    def _show(self, text: str) -> None:
        if text:
            print(text, end="", flush=True)
            self._line_open = not text.endswith("\n")


@contextmanager
def _on_interrupt(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
