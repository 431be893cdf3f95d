"""The object that `create_environment` returns, called directly, so that no emulation hides a fault."""

import shlex
from collections.abc import Mapping
from typing import Any

from hermes_sdk.errors import ConfigError
from hermes_sdk.shell.answers import exit_code_of
from hermes_sdk.shell.quoting import quote_path
from hermes_sdk.testing.check import Failure, Group, Skip, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.witness import Witness

checks = Group(
    "environment",
    fix='Return {"output": text, "exit_code": n, "returncode": n}, or build on StreamEnvironment or '
    "OneShotEnvironment, which do.",
)


def _execute(trial: Trial, command: str, **options: Any) -> Any:
    return trial.untouched_sandbox().run_raw(command, **options)


@checks.add(fix="Return an object with execute(command, timeout=None, **kwargs) and cleanup().")
def methods(trial: Trial) -> None:
    """An environment has `execute` and `cleanup`."""
    raw = trial.untouched_sandbox().raw
    for method in ("execute", "cleanup"):
        require(callable(getattr(raw, method, None)), f"a method {method}()", f"{show(raw)} has none")


@checks.add()
def result(trial: Trial) -> None:
    """`execute` returns a mapping whose `output` is the command's text."""
    value = _execute(trial, "echo hello")
    output = value.get("output") if isinstance(value, Mapping) else None
    require(isinstance(output, str) and output.strip() == "hello", '{"output": "hello\\n", ...}', show(value))


@checks.add(fix="Pass on the exit code that the service reports, as an int. Never assume one.")
def exit_code(trial: Trial) -> None:
    """`execute` reports the command's own exit code."""
    for code in (0, 3):
        value = _execute(trial, f"sh -c 'exit {code}'")
        require(exit_code_of(value) == code, f"exit code {code}", show(value))


@checks.add()
def codes_agree(trial: Trial) -> None:
    """`exit_code` and `returncode` are the same where a result has both."""
    value = _execute(trial, "sh -c 'exit 3'")
    codes = [value[key] for key in ("exit_code", "returncode") if key in value]
    require(codes and codes[0] == codes[-1], "one exit code", show(value))


@checks.add(
    "advice",
    fix='Add "returncode" to the result. Hermes Agent reads only that key, so there every failed command '
    "looks like a success.",
)
def returncode(trial: Trial) -> None:
    """A result has `returncode`, and not only `exit_code`."""
    value = _execute(trial, "sh -c 'exit 3'")
    require("returncode" in value, "the key returncode", f"only {sorted(value)}")


@checks.add(fix="Merge standard error into the output, as with 2>&1.")
def stderr(trial: Trial) -> None:
    """`execute` returns standard error too."""
    value = _execute(trial, "echo complaint >&2")
    require("complaint" in value["output"], "'complaint' in the output", show(value))


_AS_IT_IS = "This core works around the fault, but Hermes Agent shows the output as it is."


@checks.add(fix=f'Decode the output as UTF-8, with errors="replace". {_AS_IT_IS}')
def unicode(trial: Trial) -> None:
    """`execute` returns text that is not ASCII."""
    value = _execute(trial, r"printf 'caf\303\251'")
    require("café" in value["output"], "'café' in the output", show(value))


@checks.add("advice", fix=f"Do not strip() the output. {_AS_IT_IS}")
def whitespace(trial: Trial) -> None:
    """`execute` keeps the blanks at both ends of the output."""
    value = _execute(trial, r"printf '  a \n\n'")
    require(value["output"] == "  a \n\n", show("  a \n\n"), show(value["output"]))


@checks.add(fix="Add `**kwargs` to execute, since callers pass keywords that you do not know.")
def unknown_keywords(trial: Trial) -> None:
    """`execute` accepts keywords that it does not know."""
    _execute(trial, "true", added_in_a_later_version=True)


@checks.add(fix="Give `timeout` the default None, and then use the one from create_environment.")
def optional_timeout(trial: Trial) -> None:
    """`execute` needs nothing but the command."""
    box = trial.untouched_sandbox()
    box.call(lambda: box.raw.execute("true"), "execute('true')")


@checks.add(fix="Stop waiting after `timeout` seconds, kill the command, and return exit code 124.")
def timeout(trial: Trial) -> None:
    """`execute` ends at its timeout, and does not call that a success."""
    box = trial.sandbox()
    try:
        value = box.run_raw(Witness(box).command, timeout=box.short_timeout)
    except Failure:
        raise
    except Exception as error:
        # Hermes Agent's contract lets a backend raise an error that says so.
        text = f"{type(error).__name__} {error}".lower()
        require(
            "timeout" in text or "timed out" in text, "a result, or an error about the timeout", show(error)
        )
    else:
        require(exit_code_of(value) != 0, "a non-zero exit code", show(value))


def _require_start(box: TrialSandbox, wanted: str) -> None:
    same = box.holds(f"[ {shlex.quote(box.start_dir)} -ef {quote_path(wanted)} ]")
    require(same, f"the directory {wanted}", f"it ran in {box.start_dir}")


@checks.add("full", fix="Pass `cwd` on to the environment, and start commands there.")
def cwd(trial: Trial) -> None:
    """The first command runs in the `cwd` given to `create_environment`."""
    box = trial.sandbox()
    wanted = box.arguments["cwd"]
    if not wanted.startswith(("/", "~")):
        raise Skip(f"The directory {wanted!r} is relative.")
    _require_start(box, wanted)


@checks.add(fix="Pass `cwd` on to the environment, or make `default_cwd` say where commands really start.")
def default_cwd(trial: Trial) -> None:
    """Unless the user chooses another, the first command runs in `default_cwd`."""
    box = trial.sandbox()
    if box.arguments["cwd"] != trial.default_cwd or trial.default_cwd == ".":
        raise Skip("This sandbox's directory does not come from default_cwd.")
    _require_start(box, box.arguments["cwd"])


@checks.add(fix="Pass create_environment's `cwd` on to the environment.")
def chosen_cwd(trial: Trial) -> None:
    """The first command runs in the directory that the user chose."""
    wanted = "/" if trial.sandbox().start_dir.endswith("/tmp") else "/tmp"
    try:
        box = trial.create(cwd=wanted)
    except ConfigError as refusal:  # it has looked at the directory, and runs nothing elsewhere
        raise Skip(refusal.message) from None
    found = box.output("pwd", timeout=2 * trial.patience).strip()
    require(
        found == wanted or box.holds(f"[ . -ef {wanted} ]"), f"the directory {wanted}", f"it ran in {found}"
    )
