"""One command sees what the last one left, and no command can ruin the shell."""

import contextlib
import shlex
import uuid
from collections.abc import Iterator

from hermes_sdk.errors import FileError
from hermes_sdk.testing.check import Check, Group, Step, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial

_LIVE = "Build on StreamEnvironment, with bash 4.4 or later in the sandbox. Only a live shell keeps this."

# What a virtualenv's script does, since the sandbox need not have Python.
_ACTIVATE = """mkdir -p venv/bin && echo 'echo from venv' >venv/bin/kit-tool
cat >venv/bin/activate <<'END'
kit_deactivate() { PATH=$_KIT_OLD_PATH; unset KIT_VENV _KIT_OLD_PATH; unset -f kit_deactivate; }
_KIT_OLD_PATH=$PATH
export KIT_VENV="$PWD/venv" PATH="$PWD/venv/bin:$PATH"
END
. venv/bin/activate"""

checks = Group(
    "state", fix="Run all of an environment's commands in one sandbox, and let the SDK keep state."
)
checks.script(
    "cd",
    "The directory carries over, also with a space in its name.",
    Step('mkdir "a b" && cd "a b"'),
    Step('echo "${PWD##*/}"', "a b\n"),
)
checks.script(
    "export", "An exported variable carries over.", Step("export KIT_A=1"), Step("sh -c 'echo $KIT_A'", "1\n")
)
checks.script(
    "unset",
    "A variable that is unset stays unset.",
    Step("export KIT_B=1"),
    Step("unset KIT_B"),
    Step('echo "${KIT_B-gone}"', "gone\n"),
)
checks.script(
    "odd_values",
    "A value with newlines, quotes and dollars carries over exactly.",
    Step("export KIT_C='one\ndeclare -x \"two\" $three \\ é'\\'"),
    Step('printf %s "$KIT_C"; unset KIT_C', 'one\ndeclare -x "two" $three \\ é\''),
)
checks.script(
    "after_failure",
    "State carries over from a command that fails.",
    Step("export KIT_D=1; false", code=1),
    Step("echo $KIT_D", "1\n"),
)
checks.script(
    "activate",
    "A virtualenv stays active.",
    Step(_ACTIVATE),
    Step('[ "$KIT_VENV" = "$PWD/venv" ] && . kit-tool', "from venv\n"),
)
checks.script(
    "deactivate",
    "A virtualenv can be deactivated.",
    Step(_ACTIVATE),
    Step("kit_deactivate"),
    Step('case $PATH in "$PWD"/*) echo active;; esac; echo "${KIT_VENV-gone}"', "gone\n"),
    level="full",
    fix=_LIVE,
)


def _live(name: str, title: str, *steps: Step) -> None:
    checks.script(name, title, *steps, level="full", fix=_LIVE)


_live(
    "variable", "A variable that is not exported carries over.", Step("kit_a=1"), Step("echo $kit_a", "1\n")
)
_live(
    "function", "A function carries over.", Step('kit_f() { echo "hi $1"; }'), Step("kit_f you", "hi you\n")
)
_live("alias", "An alias carries over.", Step("alias kit_alias='echo hi'"), Step("kit_alias", "hi\n"))
_live("array", "A bash array carries over.", Step("kit_l=(a 'b c')"), Step('echo "${kit_l[1]}"', "b c\n"))
_live("umask", "The umask carries over.", Step("umask 0027"), Step("umask; umask 0022", "0027\n"))
_live("option", "A shell option carries over.", Step("set -f"), Step("echo /de*; set +f", "/de*\n"))
_live("last_status", "`$?` is the last command's code.", Step("(exit 7)", code=7), Step("echo $?", "7\n"))


@checks.add()
def cwd_reported(trial: Trial) -> None:
    """A result names the directory in which the command ended."""
    box = trial.sandbox()
    found = box.expect("mkdir below && cd below")["cwd"]
    require(found == f"{box.dir}/below", f"cwd is {box.dir}/below", show(found))


@contextlib.contextmanager
def kept(box: TrialSandbox) -> Iterator[None]:
    """After the block, the next command works, and an earlier `cd` and `export` still hold."""
    value = uuid.uuid4().hex
    box.expect(f"export KIT_KEPT={value}")
    yield
    box.expect('echo "$KIT_KEPT $PWD"', f"{value} {box.dir}\n")


survival = Group(
    "survival", fix="Let the SDK's engine run commands. Do not feed them to a shell of your own."
)


def _survives(name: str, title: str, *steps: Step) -> None:
    def body(trial: Trial) -> None:
        box = trial.sandbox()
        with kept(box):
            for step in steps:
                box.expect(step.command, step.output, step.code)

    survival.append(Check(f"survival.{name}", "required", title, survival.fix, body))


_survives("exit", "`exit 3` gives 3, and the state is kept.", Step("exit 3", code=3))
_survives(
    "errexit_ends",
    "`set -e` lasts for one command.",
    Step("set -e"),
    Step("false", code=1),
    Step("false; echo on", "on\n"),
)
_survives("errexit_stops", "`set -e` stops its own command.", Step("set -e; false; echo no", code=1))
_survives("redirect", "`exec >/dev/null` silences no later command.", Step("exec >/dev/null"))
_survives(
    "exec", "`exec PROGRAM` gives that program's result.", Step("exec sh -c 'echo last; exit 4'", "last\n", 4)
)
_survives("syntax_error", "A syntax error fails, and the state is kept.", Step("if then fi", None, None))
_survives("open_quote", "An unclosed quote fails without waiting for more.", Step('echo "abc', None, None))
_survives("shell_killed", "`kill -9 $$` fails, and the state is kept.", Step("kill -9 $$", None, None))


@survival.add()
def directory_deleted(trial: Trial) -> None:
    """The shell is usable after its directory is deleted."""
    box = trial.sandbox()
    box.expect("mkdir doomed && cd doomed")
    box.expect('rmdir "$PWD"', None)
    with contextlib.suppress(FileError):  # One command may be refused, to say that the directory is gone.
        box.run("true")
    box.expect(f"cd {shlex.quote(box.dir)} 2>/dev/null; echo usable", "usable\n")


@survival.add()
def empty_path(trial: Trial) -> None:
    """The shell is usable with an empty PATH."""
    box = trial.sandbox()
    path = box.output('printf %s "$PATH"')
    box.expect("PATH=")
    box.expect("echo usable", "usable\n")
    box.expect(f"PATH={shlex.quote(path)}")


@survival.add()
def xtrace(trial: Trial) -> None:
    """`set -x` shows the user's commands, and none of the engine's."""
    box = trial.sandbox()
    text = box.output("set -x") + box.output("echo traced") + box.output("set +x")
    lines = {line.lstrip("+ ") for line in text.splitlines()}
    require(
        "traced" in lines and lines <= {"traced", "echo traced", "set +x"}, "only `echo traced`", show(text)
    )
