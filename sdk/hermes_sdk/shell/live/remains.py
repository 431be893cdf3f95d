"""What a shell holds that no script can bring back, and what the user is told when that is lost."""

import re
from typing import NamedTuple

MARKER = b"#remains "

MENDED = {
    b"break": "A `break` or `continue` outside a loop skipped the rest of the command.",
    b"unset": "The command unset the terminal's own variables, so its `cwd` and `env` stay in effect.",
    b"exec": "The function `exec` was removed, because the terminal needs the builtin of that name.",
    b"builtin": "The function `builtin` was removed, because the terminal needs the builtin of that name.",
}
"""The notice for each thing that scripts/worker.bash reports."""

_LISTED_TRAP = re.compile(rb"' (?:DEBUG|ERR|RETURN)\n")
_LIMIT = re.compile(r"Max ([a-z ]+?) +(\d+|unlimited) +(\d+|unlimited)")
# The names in /proc/self/limits, with the option of `ulimit` and its unit.
_OPTIONS = {
    "address space": ("v", 1024),
    "core file size": ("c", 1024),
    "cpu time": ("t", 1),
    "data size": ("d", 1024),
    "file size": ("f", 1024),
    "locked memory": ("l", 1024),
    "msgqueue size": ("q", 1),
    "nice priority": ("e", 1),
    "open files": ("n", 1),
    "pending signals": ("i", 1),
    "processes": ("u", 1),
    "realtime priority": ("r", 1),
    "resident set": ("m", 1024),
    "stack size": ("s", 1024),
}


class Remains(NamedTuple):
    """What ends a checkpoint, field by field."""

    outputs: str = ""
    """Descriptors that lead to the command's output, as after `exec 3>&1`. Each ends with a comma."""
    files: str = ""
    arguments: str = "0"
    directories: str = "1"
    limits: str = ""
    jobs: str = ""
    traps: str = ""
    """Whether DEBUG, ERR or RETURN has a trap: `kept` after `set -E` or `set -T`, and otherwise `hidden`."""

    @classmethod
    def of(cls, checkpoint: bytes) -> "Remains":
        _, found, comment = checkpoint.rpartition(MARKER)
        remains = cls(*comment.decode("ascii", "replace").split(":", 5)) if found else cls()
        if b"declare -a __hermes_traps=([0]" in checkpoint:
            return remains._replace(traps="kept" if _LISTED_TRAP.search(checkpoint) else "hidden")
        return remains

    def reopen_outputs(self) -> str:
        """Each command has a new output pipe, which these descriptors must follow."""
        return "".join(f"\\exec {number}>&16\n" for number in self.outputs.split(",") if number.isdigit())

    def changed_limits(self, start: "Remains") -> str:
        """Bash code that sets the limits that differ from those at the start."""
        if self.limits == start.limits:
            return ""
        code = ""
        for name, *values in sorted(set(_LIMIT.findall(self.limits)) - set(_LIMIT.findall(start.limits))):
            if name in _OPTIONS:
                option, unit = _OPTIONS[name]
                soft, hard = (int(value) // unit if value.isdigit() else value for value in values)
                code += f"ulimit -{option} {hard}; ulimit -S -{option} {soft}\n"
        return code

    def losses(self, start: "Remains") -> list[str]:
        """The notice for a shell that has ended, if it had anything that the next one lacks."""
        lost = []
        if jobs := ", ".join(self.jobs.split()):
            lost.append(
                f"its table of background jobs, so `wait`, `$!` and `%1` do not reach process {jobs} "
                "(`kill` with the number does, while it runs)"
            )
        if files := sorted(
            set(self.files.split(",")) - set(start.files.split(",")), key=lambda fd: fd.zfill(9)
        ):
            lost.append(f"its open descriptors ({', '.join(files)})")
        if self.changed_limits(start):
            lost.append("its `ulimit` settings")
        if self.directories not in ("0", "1"):
            lost.append("its `pushd` stack")
        if self.arguments != start.arguments:
            lost.append("its positional parameters")
        if self.traps == "hidden":
            lost.append("its traps on DEBUG, ERR or RETURN")
        kept = "The shell ended, and a new one has its directory, variables and functions."
        return [f"{kept} It lacks {'; '.join(lost)}."] if lost else []
