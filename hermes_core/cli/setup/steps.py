"""The steps of `hermes setup` that are the same with and without a terminal."""

import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from hermes_core.cli.output import printable, warn
from hermes_core.cli.setup.fields import Field
from hermes_core.config import Launch, Scope, save
from hermes_core.sessions import open_session
from hermes_sdk import BackendError, HermesError, InputError, PluginError
from hermes_sdk._text import Bare
from hermes_sdk.manifest import Manifest

TEST_COMMAND = 'echo "$(uname -sm), as $(id -un 2>/dev/null || id -u), in $PWD"'


@contextmanager
def plugin_code(backend: str, step: str, hint: str = "") -> Iterator[None]:
    try:
        yield
    except HermesError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{step} of the {backend} backend failed: {error!r}", hint=hint) from error


def read_options(options: Sequence[str], fields: Sequence[Field]) -> dict[str, str]:
    """By field name. A variable's name does as well."""
    names = {name.lower(): field.name for field in fields for name in (field.spec.env, field.name) if name}
    answers = {}
    for option in options:
        name, equals, value = option.partition("=")
        if not equals:  # not quoted back, since it may be a bare secret
            raise InputError("--option takes NAME=VALUE.", hint="NAME=- reads the value from standard input.")
        if name.lower() not in names:
            known = ", ".join(field.name for field in fields) or "none"
            raise InputError(f"This backend has no option {name!r}.", hint=f"Its options: {known}.")
        value = (sys.stdin.readline().removeprefix("\ufeff") if value == "-" else value).strip()
        if not value:
            raise InputError(f"The option {name} has no value.", hint="Nothing was saved.")
        answers[names[name.lower()]] = value
    return answers


def require_answers(fields: Sequence[Field], answers: Mapping[str, str]) -> None:
    missing = [f.name for f in fields if f.spec.required and not f.is_set and f.name not in answers]
    if missing:
        flags = " ".join(f"--option {name}=VALUE" for name in missing)
        raise InputError(
            f"This backend needs {', '.join(missing)}. Nothing was saved.",
            hint=f"Add {flags} (a VALUE of - is read from standard input), or use a terminal.",
        )


def save_answers(
    scope: Scope, backend: str, manifest: Manifest | None, fields: Sequence[Field], answers: Mapping[str, str]
) -> None:
    answered = [field for field in fields if field.name in answers]
    values: dict[str, str] = {} if scope.leaf("terminal.backend").pinned else {"terminal.backend": backend}
    values |= {field.key: Bare(answers[field.name]) for field in answered if field.key}
    variables = {field.spec.env: answers[field.name] for field in answered if not field.key}
    # Ctrl-C must not fall between the two files.
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        save(scope, values, variables, schemas={manifest.name: manifest.config_schema} if manifest else None)
    finally:
        signal.signal(signal.SIGINT, interrupt)
    for names, file in ((values, "config.yaml"), (variables, ".env")):
        if names:
            print(printable(f"Saved in {scope.home / file}: {', '.join(names)}"))


def run_test_command(launch: Launch) -> None:
    with open_session(notify=warn, launch=launch) as session:
        result = session.run(TEST_COMMAND)
    if result.exit_code != 0:
        raise BackendError(
            f"The test command failed on {result.backend} with exit code {result.exit_code}: {result.output}",
            hint="The settings are saved. `hermes doctor` may say more.",
        )
    print(printable(f"The test command ran on {result.backend}: {result.output.strip()}"))
