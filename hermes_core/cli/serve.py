"""`hermes serve`: the gateway and its web console."""

import ipaddress
import secrets
from typing import Annotated

import typer

from hermes_core.cli.output import announced, warn
from hermes_core.config import resolve
from hermes_core.extras import needing_extra
from hermes_sdk import ConfigError

TOKEN_VARIABLE = "HERMES_SERVER_TOKEN"


def serve(
    ctx: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8765,
    isolated: Annotated[bool, typer.Option("--isolated", help="Serve only the launch profile.")] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name that clients may call this server by. Repeatable."),
    ] = None,
    max_sessions: Annotated[int, typer.Option(min=1, help="How many sessions may be open at once.")] = 256,
    idle_seconds: Annotated[
        int | None,
        typer.Option(min=1, help="Close a session that had no request and no running job for this long."),
    ] = None,
    max_body_bytes: Annotated[int, typer.Option(min=1, help="The largest request body.")] = 32 * 2**20,
) -> None:
    """Serve sessions over HTTP, with a web console."""
    with needing_extra("server", "hermes serve"):
        from hermes_core.server import process
        from hermes_core.server.gateway import Gateway
        from hermes_core.server.guard import Access

    scope = announced(resolve(ctx.obj))
    variable = scope.variable(TOKEN_VARIABLE)
    given = variable.value.strip() if variable else ""
    if not (given.isascii() and given.isprintable()):
        raise ConfigError(
            f"{TOKEN_VARIABLE} holds characters that an HTTP header cannot carry.",
            hint="Use printable ASCII, or unset it to get a generated token.",
        )
    token = given or secrets.token_urlsafe(32)
    gateway = Gateway(ctx.obj, isolated=isolated, max_sessions=max_sessions, idle_seconds=idle_seconds)

    with process.listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            warn(f"Listening on {address} without TLS: whoever sees the token can run commands.")
        hosts = frozenset(name.lower() for name in [host, address, *(allow_host or [])] if name)
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        banner = [
            f"Gateway: {url}",
            f"Token:   from {TOKEN_VARIABLE}" if given else f"Token:   {token}",
            f"Console: {url}/" if given else f"Console: {url}/#token={token}",
        ]
        access = Access(token, hosts, max_body_bytes)
        process.serve(listener, gateway, access, ready=lambda: print(*banner, sep="\n", flush=True))
