"""Until a session has state to carry, a plain command reaches a bare `execute` as it was written.

Every other group sets a directory first, so its commands travel inside the SDK's wrapper, which hides faults.
"""

import shlex

from hermes_sdk.shell.plain import plain_programs
from hermes_sdk.testing.check import Check, Group, Skip, require, show
from hermes_sdk.testing.sandbox import Result, TrialSandbox, summarize
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness

checks = Group(
    "plain",
    fix="Hand the command to the shell unchanged, and return all that it prints, decoded as UTF-8 with "
    'errors="replace". Or build on OneShotEnvironment, which needs none of that.',
)


def _bare(trial: Trial) -> TrialSandbox:
    box = trial.sandbox()
    if box.raw is box.shell:
        raise Skip("The environment is built on the SDK, so plain commands take no path of their own.")
    return box


def _run(box: TrialSandbox, command: str, timeout: int | None = None) -> Result:
    assert plain_programs(command) is not None, command
    return box.as_new().run(command, timeout)


def _gives(name: str, title: str, command: str, output: str, code: int = 0) -> None:
    def body(trial: Trial) -> None:
        result = _run(_bare(trial), command)
        require(
            (result["output"], result["exit_code"], result["timed_out"]) == (output, code, False),
            f"{show(command)} gives exit code {code} and output {show(output)}",
            summarize(result),
        )

    checks.append(Check(f"plain.{name}", "required", title, checks.fix, body))


_gives(
    "unicode",
    "A plain command and its output may hold any Unicode text.",
    r"printf '%s caf\303\251' '你好 🙂'",
    "你好 🙂 café",
)
_gives(
    "quotes",
    "A plain command's quotes, dollars and backslashes arrive unchanged.",
    r"""printf %s 'a "b" $c `d` \e' "it's" """,
    'a "b" $c `d` \\eit\'s',
)
_gives("whitespace", "A plain command's output keeps its blanks.", r"printf '\n  a\t \n\n'", "\n  a\t \n\n")
_gives("invalid_utf8", "An invalid byte from a plain command becomes U+FFFD.", r"printf 'a\377b'", "a\ufffdb")
_gives(
    "failure",
    "A plain command that fails gives its code and both kinds of output.",
    "printf why; printf ' not' >&2; sh -c 'exit 42'",
    "why not",
    42,
)
_gives(
    "many_lines",
    "A plain command's long output arrives whole.",
    "seq 50000",
    "".join(f"{n}\n" for n in range(1, 50_001)),
)
_gives("no_input", "A plain command's input is empty.", "cat", "")


@checks.add(fix="Never run a command again. Only its caller knows whether that is safe.")
def runs_once(trial: Trial) -> None:
    """A plain command that fails is not run again."""
    box = _bare(trial)
    _run(box, f"echo ran >>{shlex.quote(box.dir)}/runs; false")
    box.expect("cat runs", "ran\n")


@checks.add(fix="At the timeout, kill the command and return exit code 124. Do not send it again.")
def timeout(trial: Trial) -> None:
    """A plain command that overruns is marked `timed_out`, and is not run again."""
    box = _bare(trial)
    command = f"echo ran >>{shlex.quote(box.dir)}/runs; {Witness(box).command}"
    result = _run(box, command, box.short_timeout)
    require(result["timed_out"], f"{show(command)} times out", summarize(result))
    runs = box.output("cat runs 2>/dev/null; true").count("ran")
    require(runs <= 1, "it runs once", f"it ran {runs} times")
