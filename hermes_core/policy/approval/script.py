"""Every command that a script would run, as far as its text tells."""

from hermes_core.policy.approval.command import MAX_CHARACTERS, MAX_NESTING, TOO_DEEP, Command, TooComplex
from hermes_core.policy.approval.context import Context
from hermes_core.policy.approval.flat import read_loosely
from hermes_core.policy.approval.tree import read_tree
from hermes_core.policy.approval.wrappers import runs_its_input, wrapped

_MAX_TREE_CHARACTERS = 200_000  # a tree takes seconds and hundreds of megabytes for each megabyte of words


def commands_in(script: str, cwd: str = "") -> list[Command]:
    """Wrappers are followed by what they wrap. Raises TooComplex past the limits."""
    if len(script) > MAX_CHARACTERS:
        raise TooComplex(f"it is longer than {MAX_CHARACTERS:,} characters")
    walk = _Walk(script, cwd)
    for command in _parse(script):
        walk.visit(command, 0)
    return walk.commands


def _parse(script: str) -> list[Command]:
    commands = read_tree(script) if len(script) <= _MAX_TREE_CHARACTERS else None
    return read_loosely(script) if commands is None else commands


class _Walk:
    def __init__(self, script: str, cwd: str) -> None:
        self.commands: list[Command] = []
        self._context = Context(script, cwd)
        self._allowance = 100_000 + 16 * len(script)

    def visit(self, command: Command, depth: int) -> None:
        if depth > MAX_NESTING or self._allowance < 0:
            raise TooComplex(TOO_DEEP)
        self._context.apply(command)
        self.commands.append(command)
        if not command.words:
            return
        for inner in wrapped(command):
            self._allowance -= len(inner) if isinstance(inner, str) else len(inner) * 2
            for child in _parse(inner) if isinstance(inner, str) else [_wrapped_by(command, inner)]:
                child.wrapper = command
                if not runs_its_input(command):  # or the script would be its own input
                    child.piped_from = child.piped_from or command.piped_from
                self.visit(child, depth + 1)


def _wrapped_by(wrapper: Command, words: list[str]) -> Command:
    command = Command(words)
    command.stdin, command.reads, command.substituted = wrapper.stdin, wrapper.reads, wrapper.substituted
    return command
