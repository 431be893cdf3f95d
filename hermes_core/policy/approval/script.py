"""Every command that a script would run, as far as its text tells."""

import posixpath
import re

from hermes_core.policy.approval.command import MAX_CHARACTERS, MAX_NESTING, TOO_DEEP, Command, TooComplex
from hermes_core.policy.approval.flat import Nested, read_exactly, read_loosely
from hermes_core.policy.approval.words import is_assignment
from hermes_core.policy.approval.wrappers import runs_its_input, wrapped

_MAX_TREE_CHARACTERS = 200_000  # a tree takes seconds and hundreds of megabytes for each megabyte of words
_MAX_PATH = 1024
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")


def commands_in(script: str, cwd: str = "") -> list[Command]:
    """Wrappers are followed by what they wrap. Raises TooComplex past the limits."""
    if len(script) > MAX_CHARACTERS:
        raise TooComplex(f"it is longer than {MAX_CHARACTERS:,} characters")
    walk = _Walk(cwd, allowance=100_000 + 16 * len(script))
    for command in _parse(script):
        walk.visit(command, 0)
    return walk.commands


def _parse(script: str) -> list[Command]:
    try:
        return read_exactly(script)
    except Nested:
        if len(script) > _MAX_TREE_CHARACTERS:
            return read_loosely(script)
    from hermes_core.policy.approval.tree import read_tree

    commands = read_tree(script)
    return read_loosely(script) if commands is None else commands


class _Walk:
    """Follows the script's own `cd` and plain assignments, so that `cd /etc; rm hosts` is understood."""

    def __init__(self, cwd: str, allowance: int) -> None:
        self.commands: list[Command] = []
        self._cwd = cwd
        self._variables: dict[str, str] = {}
        self._allowance = allowance

    def visit(self, command: Command, depth: int) -> None:
        if depth > MAX_NESTING or self._allowance < 0:
            raise TooComplex(TOO_DEEP)
        self._take_assignments(command)
        command.cwd = self._cwd
        self.commands.append(command)
        if not command.words:
            return
        command.program = command.words[0].rpartition("/")[2].lower()
        if command.program in ("cd", "pushd"):
            self._change_directory(command.words[-1] if len(command.words) > 1 else "~")
        for inner in wrapped(command):
            self._allowance -= len(inner) if isinstance(inner, str) else len(inner) * 2
            for child in _parse(inner) if isinstance(inner, str) else [_wrapped_by(command, inner)]:
                child.wrapper = command
                if not runs_its_input(command):  # or the script would be its own input
                    child.piped_from = child.piped_from or command.piped_from
                self.visit(child, depth + 1)

    def _take_assignments(self, command: Command) -> None:
        if self._variables:
            self._fill_in(command)
        words = command.words
        if not words or not (words[0] in _DECLARATIONS or is_assignment(words[0])):
            return
        count = next((i for i, word in enumerate(words) if not is_assignment(word)), len(words))
        if count == len(words) or words[0] in _DECLARATIONS:
            for name, _, value in (word.partition("=") for word in words if is_assignment(word)):
                self._variables.pop(name, None)
                if len(value) < _MAX_PATH and not value.endswith("$") and "(" not in value:
                    self._variables[name] = value
        command.words = words[count:]

    def _fill_in(self, command: Command) -> None:
        def filled(word: str) -> str:
            if "$" not in word or len(word) > _MAX_PATH:
                return word
            return re.sub(r"\$(?:(\w+)|\{(\w+)\})", lambda m: self._variables.get(m[1] or m[2], m[0]), word)

        words = [filled(word) for word in command.words]
        if words and command.words[0].startswith("$") and words[0] != command.words[0]:
            words[:1] = words[0].split()
        command.words = words
        command.writes = [filled(path) for path in command.writes]

    def _change_directory(self, path: str) -> None:
        cwd = path if path.startswith(("~", "$")) else posixpath.join(self._cwd, path)
        self._cwd = "" if path == "-" or len(cwd) > _MAX_PATH else cwd


def _wrapped_by(wrapper: Command, words: list[str]) -> Command:
    command = Command(words)
    command.stdin, command.substituted = wrapper.stdin, wrapper.substituted
    return command
