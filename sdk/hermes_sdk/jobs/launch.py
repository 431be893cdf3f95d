"""The shell code that starts a job with a terminal or an open pipe, from what its sandbox has."""

import os
import sys
from collections.abc import Mapping
from shlex import quote
from typing import NamedTuple

from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import Unsupported
from hermes_sdk.files.remote import run_script
from hermes_sdk.jobs.keeper import perl_command
from hermes_sdk.jobs.line import Size
from hermes_sdk.shell.oneshot.engine import redefine
from hermes_sdk.shell.state import export_statements
from hermes_sdk.shell.unattended import with_terminal

_SURVEY = """
PERL5OPT= perl -MPOSIX -MSocket -MFcntl -MErrno -e 'exit($^O ne "linux")' 2>/dev/null &&
command -v perl || echo
script -V 2>/dev/null </dev/null | grep -q util-linux && command -v script || echo
env --default-signal=INT true 2>/dev/null && echo "$(command -v env) --default-signal" || echo
[ -c /dev/ptmx ] && (: <>/dev/ptmx) 2>/dev/null && echo yes || echo
"""
# Stands in for `script` on the host, which always has this Python.
_PYTHON_SCRIPT = """import os, pty, signal, sys
for name in "HUP INT QUIT PIPE TSTP TTIN TTOU XFSZ".split():
    signal.signal(signal.Signals["SIG" + name], signal.SIG_DFL)
code = os.waitstatus_to_exitcode(pty.spawn(["/bin/sh", "-c", sys.argv[1]]))
sys.exit(code if code >= 0 else 128 - code)"""
# A new session takes a new shell. Descriptor 3 brings it the old one's state, and the command.
_NEW_SHELL = quote('eval "$(command -p cat <&3)" >/dev/null 2>&1 3<&-; exec 3<&-; eval "$__hermes_job"')
# As bash does by itself: go on after Ctrl-C if the program did.
_SURVIVE_CTRL_C = "[ \"${BASH_VERSION-}\" ] || trap '[ $? != 130 ] || exit 130' INT\n"
_RESTORE_SHELL = 'SHELL=$__hermes_login; unset __hermes_login __hermes_shell; [ "$SHELL" ] || unset SHELL\n'


class Means(NamedTuple):
    """What a sandbox has. Each is a command, or empty."""

    perl: str
    script: str
    with_default_signals: str
    has_terminals: str

    @classmethod
    def of(cls, environment: ShellEnvironment) -> "Means":
        return cls(*os.fsdecode(run_script(environment, "start a job", _SURVEY)).split("\n")[:4])


def with_keeper(
    environment: ShellEnvironment, means: Means, setup: str, size: Size | None, place: str, limits: str
) -> str:
    """`place` is the directory and the job's id, and `limits` the sizes of the log and of its tail."""
    if size and not means.has_terminals:
        raise _no_terminal(environment, means)
    rows, columns = size or (0, 0)
    keeper = perl_command(means.perl, "job_probe.pl", "job_keeper.pl")
    arguments = f'{place} {rows} {columns} {limits} "${{BASH:-/bin/sh}}" -c {_NEW_SHELL} "${{0##*/}}"'
    return f"\\command printf %s {quote(setup)} | {keeper} {arguments}"


def open_fifos(files: str) -> str:
    """Runs before the start returns, so that the pipes keep what is written before the job reads."""
    return (
        f"\\command -p mkfifo {files}.in {files}.hold && "
        f"\\exec 4<>{files}.hold 5<>{files}.in 6<{files}.in 5>&- || \\exit; "
    )


def with_fifo(environment: ShellEnvironment, means: Means, setup: str, size: Size | None, files: str) -> str:
    """A subshell keeps the pipe open until a line comes on a second one.

    It outlasts TERM, because a shell runs its unfinished line when its pipe ends, even a refused one.
    """
    shell = f'"${{BASH:-/bin/sh}}" -c {_NEW_SHELL} "${{0##*/}}"'
    if size:
        inside = (
            f'stty rows {size.rows} cols {size.columns}; echo "$$ $(tty)" >{files}.tty; '
            f'exec "$__hermes_shell" -c {_NEW_SHELL} "${{__hermes_shell##*/}}"'
        )
        terminal = _terminal_for(environment, means, quote(inside))
        shell = f"__hermes_login=${{SHELL-}} __hermes_shell=${{BASH:-/bin/sh}} {terminal}"
        setup = _RESTORE_SHELL + setup
    return (
        f"\\exec 5>|{files}.in; ( \\trap '' TERM; \\command read -r _ <&4 ) & \\exec 5>&-; "
        f"\\command printf %s {quote(setup)} | {shell} 3<&0 <&6 4<&- 6<&-; "
        '__hermes_status=$?; \\command echo >&4; \\exit "$__hermes_status"'
    )


def setup_for(environment: ShellEnvironment, command: str, env: Mapping[str, str], tty: bool) -> str:
    """What the new shell does not inherit: plain variables, functions, aliases and options."""
    state = runtime_of(environment).state()
    code = f"{redefine(state)}\\set +ex\n" if state and state.script else ""
    if tty:
        code += f"{_SURVIVE_CTRL_C}\\command unset -v LINES COLUMNS\n"
        env = {"TERM": "xterm-256color", **env}
    return f"{code}{export_statements(env)}{with_terminal() * tty}__hermes_job={quote(command)}"


def caveat(environment: ShellEnvironment, means: Means) -> str:
    """A shell has what it starts with `&` ignore SIGINT, and neither it nor `script` can undo that."""
    if means.with_default_signals or getattr(environment, "on_host", False):
        return ""
    return (
        "Ctrl-C may not stop a program here: the sandbox has neither perl nor GNU env. Kill the job instead."
    )


def _terminal_for(environment: ShellEnvironment, means: Means, command: str) -> str:
    if means.has_terminals and getattr(environment, "on_host", False):
        return f"{quote(sys.executable)} -I -S -c {quote(_PYTHON_SCRIPT)} {command}"
    if means.has_terminals and means.script:
        return f"SHELL=/bin/sh {means.with_default_signals} {quote(means.script)} -qefc {command} /dev/null"
    raise _no_terminal(environment, means)


def _no_terminal(environment: ShellEnvironment, means: Means) -> Unsupported:
    lacks, remedy = (
        (
            "has neither perl nor util-linux's `script`",
            "Install one of them there, or use an image that has one.",
        )
        if means.has_terminals
        else ("cannot open /dev/ptmx", "Give it a /dev with /dev/pts mounted.")
    )
    return Unsupported(
        f"The {runtime_of(environment).backend} backend cannot give a job a terminal: its sandbox {lacks}.",
        hint=f"{remedy} stdin=True gives a pipe, which needs nothing.",
    )
