"""`hermes setup`: choose a backend and give it what it needs."""

import sys
from typing import Annotated, Literal

import typer

from hermes_core.cli.output import warn


def setup(
    ctx: typer.Context,
    section: Annotated[
        Literal["terminal"] | None,
        typer.Argument(
            metavar="[terminal]", help="Hermes Agent's spelling. Its other sections are not ours."
        ),
    ] = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Skip the picker.")] = None,
    options: Annotated[
        list[str] | None,
        typer.Option(
            "--option",
            metavar="NAME=VALUE",
            help="Answer one of the backend's questions. NAME=- reads a line of standard input. Repeatable.",
        ),
    ] = None,
    test: Annotated[bool | None, typer.Option(help="Run a test command afterwards. Default: ask.")] = None,
    no_input: Annotated[
        bool, typer.Option("--no-input", "--non-interactive", help="Ask nothing, even in a terminal.")
    ] = False,
) -> None:
    """Choose where commands run, and set that backend up."""
    from hermes_core.cli.setup import wizard

    interactive = not no_input and sys.stdin.isatty() and sys.stdout.isatty()
    outcome = "Nothing was saved."
    try:
        name = wizard.choose_and_save(ctx.obj, backend, options or [], interactive)
        outcome = "The settings are saved."
        wizard.finish(ctx.obj, name, test, interactive)
    except (KeyboardInterrupt, EOFError):
        warn(f"Interrupted. {outcome}")
        raise typer.Exit(130) from None
