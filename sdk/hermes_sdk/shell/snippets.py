"""The shell code in `scripts/`, made ready to send."""

import re
from functools import cache
from pathlib import Path
from shlex import quote

from hermes_sdk.shell.quoting import quote_path

_COMMENT_OR_INDENT = re.compile(r"^[ \t]*(?:#.*\n|\n)?", re.MULTILINE)
_DEEP = "/".join(["gone"] * 12)
GRACE_SECONDS = 1.0
"""About how long a process has between TERM and KILL. A connection keeps the value that it began with."""
TOOLS_PATH = "PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin; export PATH\n"


@cache
def script(name: str) -> str:
    return _COMMENT_OR_INDENT.sub("", (Path(__file__).parent / "scripts" / name).read_text("ascii"))


def one_line(name: str) -> str:
    """A script whose every line ends in a separator."""
    return script(name).strip().replace("\n", " ")


def sweep_script() -> str:
    """Defines `hermes_sweep ID [PID...]`, which ends those processes and their descendants."""
    rising = (0.001, 0.002, 0.01, 0.04, 0.1, 0.15, 0.2)  # most processes end at once
    pauses = [pause for pause in rising if 3 * pause <= GRACE_SECONDS]
    pauses += [0.25] * round((GRACE_SECONDS - sum(pauses)) / 0.25)
    return f"hs_pauses='{' '.join(map(str, pauses))}'\n{script('sweep.sh')}"


def sweep_as(user: str, mark: str) -> str:
    """Code that ends another user's marked processes.

    In a container even root cannot read their variables, so its own sweep misses any that left the tree.
    """
    sweep = quote(f"{TOOLS_PATH}{sweep_script()}hermes_sweep {mark}")
    return (
        f'({TOOLS_PATH}{script("user.sh")}hermes_user {user}; [ -z "$hs_switch" ] || $hs_switch -c {sweep})'
    )


def daemon_mark(tag: str) -> int:
    """A daemon may clear its environment or write its title over it, but it keeps its limits.

    Linux does not enforce the limit on file locks, so its value can say whose process this is.
    """
    return 1_000_000_000 + int(tag[:7], 16)


def mark_daemons(tag: str) -> str:
    limit = daemon_mark(tag)
    return f"[ ! -r /proc/self/limits ] || ulimit -S -x {limit} || ulimit -S -w {limit} || :\n"


def sh_command(code: str, *args: str) -> str:
    """A command that runs POSIX `code` in a child shell, whatever the user's aliases, PATH and `set -x`."""
    words = " ".join(map(quote, (TOOLS_PATH + code, "sh", *args)))
    return f"{{ \\command -p sh -c {words} 2>&1; }} 2>/dev/null"


def change_directory(path: str) -> str:
    """Ignores CDPATH and any function named cd."""
    return f"\\command cd -- {quote_path(path if path.startswith(('/', '~')) else './' + path)}"


def return_to_directory(path: str, *, alone: bool = True) -> str:
    """Where `path` is gone, enters a deleted directory, so that relative paths fail as they did before.

    `alone` says that no command is running, which could notice the path being made for a moment.
    """
    enter, tool = change_directory(path), "\\command -p"
    # In its own place where that can be, so that `..` is still its parent.
    in_place = (
        f'{tool} mkdir -- {quote_path(path)} && {enter} && {tool} rmdir -- "$PWD"' if alone else "false"
    )
    nest = f'\\command cd "$({tool} mktemp -d)" && {tool} mkdir -p {_DEEP} && \\command cd {_DEEP}'
    elsewhere = f'{nest} && {tool} rm -rf -- "${{PWD%/{_DEEP}}}" || \\command cd /proc/self'
    return f"{enter} || {{ {in_place}; }} || {{ {elsewhere}; PWD={quote(path)}; }}"
