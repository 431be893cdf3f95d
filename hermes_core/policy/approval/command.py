"""One simple command, as the parsers report it and the rules read it."""

from collections.abc import Iterator

from hermes_core.policy.approval.words import is_assignment

MAX_CHARACTERS = 8_000_000
MAX_NESTING = 64
TOO_DEEP = f"it nests more than {MAX_NESTING} levels deep"


class TooComplex(Exception):
    """The script is past a limit, so nothing can be said about it."""


class Command:
    __slots__ = (
        "appends",
        "assigned",
        "cwd",
        "piped_from",
        "program",
        "reads",
        "role",
        "stdin",
        "substituted",
        "words",
        "wrapper",
        "writes",
    )

    def __init__(self, words: list[str]) -> None:
        self.words = words
        """Without their quotes. Expansions stay as they were written."""
        self.program = ""
        """The first word without its directory, in lower case. Set once variables are filled in."""
        self.role = ""
        """A name for the table of rules, where the rest of the script says more than the program does."""
        self.writes: list[str] = []
        """The targets of output redirections."""
        self.appends: tuple[str, ...] = ()
        """Those of them that keep what they held."""
        self.reads: tuple[str, ...] = ()
        """The sources of input redirections."""
        self.assigned: tuple[str, ...] = ()
        """The `NAME=value` words in front of it, and a choice of environment that the script exported."""
        self.stdin: str | None = None
        """The text of a here-document or here-string."""
        self.piped_from: Command | None = None
        self.substituted: list[Command] = []
        """The commands in its `$(...)` and `<(...)`."""
        self.wrapper: Command | None = None
        """The `sudo ...` or `bash -c ...` that runs it."""
        self.cwd = ""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def text_with_variables(self) -> str:
        """With the variables that are set for it, in front of it or of its wrappers."""
        words, command = [*self.assigned, *self.words], self.wrapper
        while command:
            words[:0] = command.assigned
            if command.program in ("env", "sudo", "cross-env"):
                words[:0] = filter(is_assignment, command.words)
            command = command.wrapper
        return " ".join(words)

    @property
    def outermost(self) -> "Command":
        command = self
        while command.wrapper:
            command = command.wrapper
        return command

    def upstream(self) -> Iterator["Command"]:
        """The earlier stages of its pipeline, nearest first."""
        stage = self.piped_from
        for _ in range(MAX_NESTING):
            if stage is None:
                return
            yield stage
            stage = stage.piped_from

    def redirect(self, operator: str, target: str) -> None:
        if operator == "<<<":
            self.stdin = target
        elif operator.lstrip("0") == "<":
            self.reads = (target,)
        elif ">" in operator and not (operator.endswith("&") and (target.isdigit() or target == "-")):
            self.writes.append(target)
            if ">>" in operator:
                self.appends = (*self.appends[-MAX_NESTING:], target)
