"""A command reaches the shell as it was written, with its input, and its exit code comes back."""

import contextlib
import io
import shlex

from hermes_sdk.errors import FileError
from hermes_sdk.testing.check import Group, Step, require, show
from hermes_sdk.testing.sandbox import summarize
from hermes_sdk.testing.trial import Trial

exits = Group("exit", fix="Pass on the exit code that the shell reports. Never invent, clamp or retry.")
exits.script("zero", "A command that succeeds silently gives 0 and no output.", Step("true"))
exits.script("one", "A command that fails gives 1.", Step("false", code=1))
exits.script(
    "high", "Codes up to 255 come back as they are.", *(Step(f"(exit {n})", code=n) for n in (42, 255))
)
exits.script("not_found", "An unknown program gives 127.", Step("hermes-kit-no-such-program", None, 127))
exits.script("not_executable", "A file that cannot be run gives 126.", Step(": >plain; ./plain", None, 126))
exits.script(
    "signal", "A program that is killed gives 128 plus the signal.", Step("sh -c 'kill -TERM $$'", None, 143)
)
exits.script("own_124", "A command's own 124 is not taken for a timeout.", Step("(exit 124)", code=124))
exits.script(
    "last_command", "A list gives the code of its last command.", Step("false; true"), Step("false | true")
)
exits.script("with_output", "A command that fails keeps its output.", Step("echo why; (exit 2)", "why\n", 2))
exits.script(
    "runs_once",
    "A command that fails is not run again.",
    Step("echo ran >>runs; false", code=1),
    Step("cat runs", "ran\n"),
)

syntax = Group("command", fix="Hand the command to the shell unchanged. Quote it once, with shlex.quote.")
syntax.script(
    "quotes",
    "Quotes, dollars and backslashes mean what they do in a shell.",
    Step(r"""printf '%s\n' 'a "b" $c `d` \e' "it's" \!""", 'a "b" $c `d` \\e\nit\'s\n!\n'),
)
syntax.script("multiline", "A command may span lines.", Step("for i in 1 2\ndo\n  echo $i\ndone", "1\n2\n"))
syntax.script(
    "heredoc",
    "A quoted here-document with a tab and no final newline arrives exactly.",
    Step("cat <<'EOF'\n\ta $b & c\nEOF", "\ta $b & c\n"),
)
syntax.script("comment", "A command may end in a comment.", Step("echo said # it's a comment", "said\n"))
syntax.script("unicode", "A command may hold any Unicode text.", Step("echo 'é 你好 🙂'", "é 你好 🙂\n"))
syntax.script(
    "leading_dash",
    "A command that starts with a dash is no option.",
    Step("-x 2>/dev/null", code=127),
    level="full",
)
syntax.script(
    "megabyte",
    "A command of 1 MB runs.",
    Step(f"wc -c <<'EOF' | tr -d ' '\n{('x' * 99 + chr(10)) * 10_000}EOF", "1000000\n"),
    fix="Send commands on standard input, or set max_command_bytes so that the SDK sends them in pieces.",
)
syntax.script(
    "env",
    "Variables given for one command reach it exactly, and no later one.",
    Step('printf %s "$KIT_ONCE"', "a 'b'\n$c", options={"env": {"KIT_ONCE": "a 'b'\n$c"}}),
    Step('echo "${KIT_ONCE-unset}"', "unset\n"),
    fix="Pass `env` on to the SDK's execute.",
)
syntax.script(
    "no_terminal",
    "Commands have no terminal, so nothing pages or prompts.",
    Step("[ -t 0 ] || [ -t 1 ] || echo none", "none\n"),
    fix="Do not ask the service for a terminal (no -t).",
)


@syntax.add(fix="Pass `cwd` on to the SDK's execute.")
def cwd(trial: Trial) -> None:
    """A command runs in the directory given for it."""
    box = trial.sandbox()
    box.expect("mkdir 'else where'")
    box.expect("pwd", f"{box.dir}/else where\n", cwd=f"{box.dir}/else where")


@syntax.add(fix="Fail when the directory cannot be entered.")
def missing_cwd(trial: Trial) -> None:
    """A command whose directory does not exist runs nowhere else."""
    box = trial.sandbox()
    marker = shlex.quote(f"{box.dir}/ran")
    with contextlib.suppress(FileError):
        result = box.run(f": >{marker}", cwd=f"{box.dir}/missing")
        require(result["exit_code"] != 0, "a FileError or a non-zero exit code", summarize(result))
    require(not box.holds(f"[ -e {marker} ]"), "the command does not run", "it ran in another directory")


stdin = Group(
    "stdin", fix="Give the command `stdin_data` byte for byte and then end of file, or else /dev/null."
)
stdin.script("closed", "With no input, `cat` sees end of file at once.", Step("cat"))
stdin.script("read_fails", "With no input, `read` fails at once.", Step("read kit_line", code=1))
stdin.script(
    "text", "Text arrives with no newline added.", Step("cat", "a\né", options={"stdin_data": "a\né"})
)
stdin.script("empty", "Empty input is end of file.", Step("cat", options={"stdin_data": ""}))
stdin.script(
    "whole_command",
    "Every part of a command shares the input.",
    Step('read -r kit_line; echo "got $kit_line"; cat', "got 1\n2\n", options={"stdin_data": "1\n2\n"}),
)
stdin.script(
    "unread",
    "Input that is not read neither blocks nor reaches the next command.",
    Step("true", options={"stdin_data": "echo leaked\n" * 10_000}),
    Step("cat"),
)


@stdin.add()
def binary(trial: Trial) -> None:
    """Every byte value arrives."""
    data = bytes(range(256))
    found = trial.sandbox().output("od -An -v -tx1", stdin_data=data)
    require("".join(found.split()) == data.hex(), "the bytes 00 to ff", show(found))


@stdin.add()
def large(trial: Trial) -> None:
    """A file of 1 MB arrives whole."""
    trial.sandbox().expect("wc -c | tr -d ' '", "1000000\n", stdin_data=io.BytesIO(b"123456789\n" * 100_000))
