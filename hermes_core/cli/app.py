"""The root command and its global options."""

import gc
from typing import Annotated

import typer

from hermes_core.cli.lazy import lazy_group
from hermes_core.config import Launch, parse_overlay

COMMANDS = {
    "run": "hermes_core.cli.run:app",
    "explain": "hermes_core.cli.explain:app",
    "shell": "hermes_core.cli.shell:shell",
    "cp": "hermes_core.cli.cp:cp",
    "config": "hermes_core.cli.config:app",
    "plugins": "hermes_core.cli.plugins:app",
    "backends": "hermes_core.cli.status:backends",
    "sandboxes": "hermes_core.cli.sandboxes:app",
    "snapshots": "hermes_core.cli.snapshots:app",
    "setup": "hermes_core.cli.setup:setup",
    "status": "hermes_core.cli.status:status",
    "doctor": "hermes_core.cli.doctor:doctor",
    "serve": "hermes_core.cli.serve:serve",
    "mcp": "hermes_core.cli.mcp:mcp",
}

app = typer.Typer(
    cls=lazy_group(COMMANDS),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    suggest_commands=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from hermes_core import __version__

        print(f"hermes-terminal {__version__}")
        raise typer.Exit


@app.callback()
def root(
    ctx: typer.Context,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="The profile to use.")] = None,
    overlay: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting for this launch. Repeatable."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Decide where shell commands run, and run them there."""
    if not gc.isenabled():  # see `main`: by now the command is imported
        gc.freeze()  # what is loaded stays until the end, so no collection need go through it
        gc.enable()
    ctx.obj = Launch.capture(profile=profile, overlay=parse_overlay(overlay or []))
