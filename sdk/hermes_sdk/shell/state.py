"""A shell's state, kept on the host so that it outlives the shell, the connection and the sandbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from shlex import quote

from hermes_sdk.shell.quoting import WORD, to_text, unquote

_DECLARATION = re.compile(rb"(?:declare -(\S+)|export) ([^=\s]+)(?:=(%b))?(?:\n|\Z)" % WORD, re.DOTALL)
# These describe the process rather than the user's work.
_AUTOMATIC = re.compile(
    r"_|__hermes\w*|HERMES_COMMAND_ID|BASH(?!_(?:COMPAT|ENV|REMATCH)$)\w*|COMP_WORDBREAKS|DIRSTACK|E?UID"
    r"|EPOCH(?:REALTIME|SECONDS)|FUNCNAME|GROUPS|HISTCMD|LINENO|PIPESTATUS|PPID|PWD|S?RANDOM|SECONDS|SHELLOPTS"
    r"|SHLVL"
)

_UMASK = re.compile(r"^umask [0-7]+\n", re.MULTILINE)

Variables = Mapping[str, str | None]
"""Variables to export. None unsets one."""


@dataclass(frozen=True)
class ShellState:
    """How a shell differs from a new one. Variables that were given to it are no part of that.

    Attributes:
        cwd: Its directory.
        exports: The exported variables that changed. None stands for one that was unset.
        script: Bash code for the rest: plain variables, functions, aliases and options.
        status: The last command's exit code.
        must_enter: The directory was asked for, so its absence is an error and not just a notice.
        limits: Bash code for the `ulimit` settings that changed. Only processes get them.
    """

    cwd: str
    exports: Variables = field(default_factory=dict)
    script: str = ""
    status: int = 0
    must_enter: bool = False
    limits: str = ""

    @property
    def umask(self) -> str:
        """Shell code that sets the mask for new files, if the state has one."""
        return "".join(_UMASK.findall(self.script)[-1:])


def is_variable_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def is_automatic(name: str) -> bool:
    return bool(_AUTOMATIC.fullmatch(name))


def without_automatic(variables: Mapping[str, str]) -> dict[str, str]:
    """A copy of `os.environ` has the host's PWD and the like, which would mislead the shell."""
    return {k: v for k, v in variables.items() if k != "OLDPWD" and not is_automatic(k)}


def export_statements(variables: Variables) -> str:
    return "".join(
        f"\\command unset -v {name}\n" if value is None else f"\\command export {name}={quote(value)}\n"
        for name, value in variables.items()
    )


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


class Dump:
    """The output of `declare -p` or `export -p`, read by quoting and not by line, and what follows it."""

    def __init__(self, text: bytes) -> None:
        self.statements: dict[str, str] = {}
        self.exports: dict[str, str] = {}
        self.cwd: str | None = None
        position = 0
        while match := _DECLARATION.match(text, position):
            position = match.end()
            flags, name, value = match[1] or b"x", to_text(match[2]), match[3]
            if name == "PWD" and value:
                self.cwd = unquote(value)
            if _AUTOMATIC.fullmatch(name) or not is_variable_name(name):
                continue
            self.statements[name] = to_text(match[0]).removesuffix("\n")
            if b"x" in flags and b"a" not in flags.lower() and value is not None:
                self.exports[name] = unquote(value)
        self.rest = to_text(text[position:])

    def adopt(self, name: str, other: "Dump") -> None:
        """Takes over what another listing says of a variable, which may be that there is none."""
        for ours, theirs in ((self.statements, other.statements), (self.exports, other.exports)):
            ours.pop(name, None)
            if name in theirs:
                ours[name] = theirs[name]

    def redeclare(self, name: str) -> str:
        """Bash code that gives a variable the value and attributes that it has here, from any scope."""
        statement = self.statements.get(name, "").replace("declare", "declare -g", 1)
        return f"\\builtin unset -vn {name}; \\builtin unset -v {name}; {statement}\n"
