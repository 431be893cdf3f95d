"""Backends that change a command, its input, its output or the shell's state."""

import shlex
import threading

from tests.kit.broken.entry import (
    Broken,
    distorting,
    executing,
    followed_by,
    rewriting,
    with_code,
    with_option,
    with_output,
)
from tests.kit.sound import Host, Shell, variant


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else data.read()


def retries(real, command, timeout, **options):
    result = real(command, timeout, **options)
    return real(command, timeout, **options) if result["exit_code"] else result


def keeps_only_the_directory(real, command, timeout, **options):
    """A new shell for each command."""
    result = real(
        f"bash -c {shlex.quote(command + chr(10) + 's=$?; echo; pwd; exit $s')}", timeout, **options
    )
    output, _, directory = result["output"].removesuffix("\n").rpartition("\n")
    real(f"cd {shlex.quote(directory)}")
    return result | {"output": output}


def restarts_when(condition):
    """A new shell, without the old one's state, after a command that meets `condition`."""

    def execute(real, command, timeout, **options):
        result = real(command, timeout, **options)
        if condition(command, result):
            real("unset KIT_KEPT; cd /")
        return result

    return executing(execute)


def stops_only_waiting(real, command, timeout, **options):
    """As when the client is killed: the command runs on where the SDK cannot find it."""
    if "sleep" in command:
        real(f"(env -u HERMES_COMMAND_ID setsid bash -c {shlex.quote(command)} >/dev/null 2>&1 &)")
        command = "sleep 60"
    return real(command, timeout, **options)


def kills_jobs_when(condition):
    def execute(real, command, timeout, **options):
        earlier = real("jobs -p")["output"].split()
        result = real(command, timeout, **options)
        if condition(result):
            real(f"kill -9 {' '.join(earlier)} $(jobs -p)")
        return result

    return executing(execute)


def decodes_each_chunk(real, command, timeout, **options):
    chunks = []
    result = real(command, timeout, **options | {"on_output": chunks.append})
    pieces = [byte.to_bytes() for byte in b"".join(chunks)]
    return result | {"output": "".join(piece.decode(errors="replace") for piece in pieces)}


def reports_output_at_the_end(real, command, timeout, on_output=None, **options):
    result = real(command, timeout, **options)
    if on_output:
        on_output(result["output"].encode())
    return result


def drops_every_tenth_output():
    outputs = []

    def change(output):
        outputs.append(output)
        return "" if len(outputs) % 10 == 0 else output

    return with_output(change)()


def hands_on_unread_input():
    unread = []

    def execute(real, command, timeout, stdin_data=None, **options):
        data = stdin_data or (unread.pop() if unread else None)
        unread.extend([stdin_data] if stdin_data else [])
        return real(command, timeout, stdin_data=data, **options)

    return executing(execute)()


def with_stdin(change):
    return executing(
        lambda real, command, timeout, stdin_data=None, **options: real(
            command, timeout, stdin_data=change(stdin_data), **options
        )
    )


def exports_for_good(real, command, timeout, env=None, **options):
    exports = "".join(f"export {name}={shlex.quote(value)}; " for name, value in (env or {}).items())
    return real(exports + command, timeout, **options)


def replacing(old, new):
    return rewriting(lambda command: command.replace(old, new))


class BreaksWith(Shell):
    """A wrapper that relies on the user's shell for its own work."""

    def execute(self, command, timeout=None, **options):
        return super().execute(f"{self.before}\n{command}", timeout, **options)


def preceded_by(chore):
    return variant(Host, environment=variant(BreaksWith, before=chore))


BROKEN = [
    Broken(
        "adds a newline",
        "exit.zero bytes.no_newline",
        with_output(lambda text: text.removesuffix("\n") + "\n"),
    ),
    Broken(
        "always reports success",
        "exit.one exit.not_found exit.not_executable "
        "survival.syntax_error survival.open_quote survival.shell_killed",
        with_code(lambda code: 0),
    ),
    Broken(
        "reports only success or failure",
        "exit.high exit.signal survival.exit",
        with_code(lambda code: min(code, 1)),
    ),
    Broken(
        "takes 124 for a timeout",
        "exit.own_124",
        distorting(lambda r: r | {"timed_out": r["exit_code"] == 124}),
    ),
    Broken("sets pipefail", "exit.last_command", preceded_by("set -o pipefail")),
    Broken("sets -e", "exit.last_command survival.errexit_ends", preceded_by("set -e")),
    Broken(
        "guards with ||", "survival.errexit_stops", rewriting(lambda command: f"{{ {command}\n}} || false")
    ),
    Broken(
        "drops the output of a failure",
        "exit.with_output survival.exec timeout.partial_output",
        distorting(lambda result: result | {"output": "" if result["exit_code"] else result["output"]}),
    ),
    Broken("retries a failure", "exit.runs_once", executing(retries)),
    Broken(
        "quotes carelessly", "command.quotes state.odd_values", rewriting(lambda command: f"eval '{command}'")
    ),
    Broken("joins lines", "command.multiline command.heredoc", replacing("\n", " ")),
    Broken(
        "wraps on one line", "command.comment command.heredoc", rewriting(lambda command: f"{{ {command}; }}")
    ),
    Broken(
        "sends only ASCII",
        "command.unicode",
        rewriting(lambda command: command.encode("ascii", "replace").decode()),
    ),
    Broken(
        "lets eval take options",
        "command.leading_dash",
        rewriting(lambda command: f"eval {shlex.quote(command)}"),
    ),
    Broken("cuts long commands", "command.megabyte", rewriting(lambda command: command[:131_072])),
    Broken("keeps one command's variables", "command.env", executing(exports_for_good)),
    Broken(
        "gives commands a terminal",
        "command.no_terminal",
        rewriting(lambda command: f"{{ {command}\n}} </dev/ptmx"),
    ),
    Broken(
        "ignores a command's directory",
        "command.cwd command.missing_cwd",
        with_option("cwd", lambda cwd: None),
    ),
    Broken("drops input", "stdin.text stdin.whole_command", with_stdin(lambda data: None)),
    Broken(
        "ends input with a newline",
        "stdin.closed stdin.read_fails stdin.empty",
        with_stdin(lambda d: (d or "") + "\n"),
    ),
    Broken("hands on unread input", "stdin.unread", hands_on_unread_input),
    Broken(
        "drops NUL from input",
        "stdin.binary",
        with_option("stdin_data", lambda d: as_bytes(d).replace(b"\0", b"")),
    ),
    Broken(
        "cuts long input",
        "stdin.large",
        with_option("stdin_data", lambda d: as_bytes(d)[:65_536]),
    ),
    Broken("strips output", "bytes.whitespace", with_output(str.strip)),
    Broken("decodes piece by piece", "bytes.utf8 bytes.split_character", executing(decodes_each_chunk)),
    Broken("drops invalid bytes", "bytes.invalid_utf8", with_output(lambda text: text.replace("\ufffd", ""))),
    Broken(
        "drops control characters",
        "bytes.nul bytes.escapes",
        with_output(lambda text: text.translate({0: None, 27: None})),
    ),
    Broken("reads in text mode", "bytes.crlf", with_output(lambda text: text.replace("\r\n", "\n"))),
    Broken(
        "drops standard error",
        "bytes.stderr_in_order",
        rewriting(lambda command: f"{{ {command}\n}} 2>/dev/null"),
    ),
    Broken(
        "passes on decoded text at the end",
        "bytes.all_values output.live",
        executing(reports_output_at_the_end),
    ),
    Broken(
        "cuts long output",
        "output.many_lines output.long_line output.truncation",
        with_output(lambda text: text[:8192]),
    ),
    Broken("loses some output", "output.quick_commands", drops_every_tenth_output),
    Broken(
        "truncates in silence", "output.truncation_reported", distorting(lambda r: r | {"truncated": False})
    ),
    Broken(
        "keeps only the directory",
        "state.export state.after_failure state.activate state.deactivate state.variable state.function "
        "state.alias state.array state.umask state.option state.last_status state.cwd_reported "
        "background.wait",
        executing(keeps_only_the_directory),
    ),
    Broken("does not quote the directory", "state.cd", followed_by("cd $PWD || cd /")),
    Broken("only ever adds variables", "state.unset", replacing("unset ", ": ")),
    Broken(
        "goes mute with its shell",
        "survival.redirect",
        restarts_when(lambda command, result: "exec >" in command),
    ),
    Broken("needs its directory", "survival.directory_deleted", preceded_by('cd "$PWD" || exit')),
    Broken("needs PATH", "survival.empty_path", preceded_by("date >/dev/null")),
    Broken("shows its wrapper", "survival.xtrace", preceded_by(": wrapper")),
    Broken("gives a timeout the code 1", "timeout.reported", with_code(lambda code: min(code, 1))),
    Broken(
        "leaves the command running",
        "timeout.kills_descendants timeout.kills_detached timeout.term_ignored cancel.kills",
        executing(stops_only_waiting),
    ),
    Broken(
        "loses its state with a command",
        "timeout.busy_shell timeout.state_kept cancel.reported_and_kept",
        restarts_when(lambda command, result: result["timed_out"] or result["cancelled"]),
    ),
    Broken(
        "kills everything at a timeout",
        "timeout.spares_earlier_jobs",
        kills_jobs_when(lambda r: r["timed_out"]),
        hangs=True,
    ),
    Broken(
        "takes the timeout for hundredths",
        "timeout.not_early",
        executing(
            lambda real, command, timeout, **options: real(
                command, 0.2 if "sleep" in command else timeout, **options
            )
        ),
    ),
    Broken(
        "ignores a cancel",
        "cancel.reported_and_kept",
        with_option("cancel", lambda _: threading.Event()),
        hangs=True,
    ),
    Broken(
        "waits for background processes",
        "background.returns_at_once",
        rewriting(lambda command: f"{command}\nwait"),
        hangs=True,
    ),
    Broken(
        "kills background processes",
        "background.lives_on background.late_output",
        kills_jobs_when(lambda r: True),
        hangs=True,
    ),
    Broken("loses files between commands", "files.shared_with_commands", followed_by("rm -f note")),
    Broken("has no executable files", "files.tree", followed_by("chmod -x tree/bin/tool")),
]
