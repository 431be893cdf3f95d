"""The options that several commands share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from hermes_core.cli.output import warn

if TYPE_CHECKING:
    from hermes_core.sessions import Session

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Backend = Annotated[str | None, typer.Option(metavar="NAME", help="The backend to use.")]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Use a sandbox that nothing shares, and destroy it at the end.")
]
Image = Annotated[str | None, typer.Option(metavar="NAME", help="The image, in place of the profile's.")]
SnapshotId = Annotated[
    str | None, typer.Option("--snapshot", metavar="ID", help="Start a fresh sandbox from this snapshot.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--setting", metavar="KEY=VALUE", help="A setting that wins over config.yaml. Repeatable."),
]
Ports = Annotated[
    list[int] | None,
    typer.Option("--expose", metavar="PORT", help="Reach this port of the sandbox from here. Repeatable."),
]


def expose(session: "Session", ports: Iterable[int] | None) -> None:
    for port in ports or ():
        warn(f"Port {port} of the sandbox is at {session.expose(port).url}")
