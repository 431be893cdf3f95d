"""The course of `hermes setup`: all the questions first, then one write."""

from collections.abc import Sequence
from dataclasses import replace

from hermes_core.cli.output import printable, warn
from hermes_core.cli.setup import prompts, steps
from hermes_core.cli.setup.fields import fields_of
from hermes_core.config import Launch, Scope, examine, resolve
from hermes_core.diagnostics import BackendRow, backend_rows
from hermes_core.plugins import discover
from hermes_core.sessions.backend import bind_backend
from hermes_sdk import InputError


def choose_and_save(launch: Launch, backend: str | None, options: Sequence[str], interactive: bool) -> str:
    # Unlike `resolve`, this lets setup repair a wrong value or start a profile. It still enforces pins.
    scope = examine(replace(launch, backend=backend))
    if not scope.home.is_dir():
        print(printable(f"Setting up the new profile {scope.profile} in {scope.home}."))
    for problem in scope.problems:
        if problem.level != "note" and (problem.level != "fatal" or scope.home.is_dir()):
            warn(str(problem))
    rows = backend_rows(scope, checks=interactive and not backend)
    name = _choose(scope, rows, backend, interactive)
    scope.require_allowed(name)
    catalog = discover(scope)
    provider, manifest = catalog.provider(name), catalog.manifest_of(name)
    with steps.plugin_code(name, "get_setup_schema()", hint="Nothing was saved."):
        fields = fields_of(scope, provider, manifest)
    answers = steps.read_options(options, fields)

    for line in next(row.setup_instructions for row in rows if row.name == name):
        print(printable(f"  {line}"))
    if interactive:
        for field in fields:
            if field.name not in answers and (answer := prompts.ask(field)) is not None:
                answers[field.name] = answer
    steps.require_answers(fields, answers)
    steps.save_answers(scope, name, manifest, fields, answers)
    return name


def finish(launch: Launch, name: str, test: bool | None, interactive: bool) -> None:
    scope = resolve(launch)
    provider = bind_backend(scope, discover(scope), notify=warn).provider
    with steps.plugin_code(name, "post_setup()", hint="The settings are saved."):
        provider.post_setup()
    row = next(row for row in backend_rows(resolve(launch), builtins=False) if row.name == name)
    if row.status == "ready":
        print(f"{name} is ready.")
    else:
        warn(f"{name} is selected, but commands cannot run yet: {row.detail}")
    if test is None:
        test = interactive and row.status == "ready" and prompts.confirm("Run a test command there?")
    if test:
        steps.run_test_command(launch)


def _choose(scope: Scope, rows: Sequence[BackendRow], given: str | None, interactive: bool) -> str:
    choice = scope.leaf("terminal.backend")
    if choice.pinned:
        print(
            printable(
                f"The backend is locked to {choice.value} by your administrator ({choice.origin.path})."
            )
        )
    if given or choice.pinned:
        return str(given or choice.value).strip().lower()
    if interactive:
        return prompts.pick_backend(rows)
    raise InputError(
        "No backend was named, and there is no terminal to ask in.",
        hint=f"Add --backend NAME, one of: {', '.join(row.name for row in rows if row.allowed)}.",
    )
