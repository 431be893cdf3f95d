"""`hermes explain`: the verdict on a command, without running it."""

from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.output import print_json, printable, warn
from hermes_core.cli.run import script_of
from hermes_core.sessions import open_session
from hermes_core.sessions.planning import network

app = typer.Typer(add_completion=False)


# So that `hermes explain rm -rf build` needs no quotes, and `--json` may follow the command.
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    ctx: typer.Context,
    command: Annotated[list[str], typer.Argument(help="One argument is a script, several are an argv.")],
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="The backend to ask about.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Say where a command would run and what policy makes of it. Runs nothing."""
    with open_session(backend, notify=warn, launch=ctx.obj) as session:
        verdict = session.explain(script_of(command))
        reasons = [session.mask(reason) for reason in verdict.reasons]
        rule = network.described(session.scope)
    if as_json:
        answer = {"backend": session.backend, "decision": verdict.decision, "reasons": reasons}
        print_json(answer | ({"network": rule} if rule else {}))
        return
    print(f"backend:  {printable(session.backend)}")
    if rule:
        print(f"network:  {rule}")
    print(f"decision: {verdict.decision}")
    for reason in reasons:
        print("  " + printable(reason).replace("\n", "\\n"))
