"""What every request must pass before it reaches a route: Host, Origin, token and size."""

import hmac
import ipaddress
import re
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hermes_core.server.errors import RequestRefused, response_to

_PUBLIC = re.compile(r"/|/openapi\.json|/console/[\w.]+")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)
    hosts: frozenset[str]
    """What the gateway may be called, besides loopback. A wildcard address stands for every address."""
    max_body_bytes: int

    def check(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            raise RequestRefused(
                403,
                f"This gateway does not answer to the host {host!r}.",
                hint="Use the address that it printed, or start it with --allow-host NAME.",
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise RequestRefused(
                403, f"Pages from {origin!r} may not use this gateway.", hint="Use its own console."
            )
        if not _PUBLIC.fullmatch(path) and not self._has_token(headers):
            raise RequestRefused(
                401,
                "The token is missing or wrong.",
                hint="Send `Authorization: Bearer TOKEN`, with the token that the gateway was started with.",
            )
        self.check_size(int(headers.get("content-length", 0)))

    def check_size(self, size: int) -> None:
        if size > self.max_body_bytes:
            raise RequestRefused(
                413,
                f"The request's body is over the limit of {self.max_body_bytes} bytes.",
                hint="Send less, or start the gateway with a larger --max-body-bytes.",
            )

    def _is_ours(self, host: str) -> bool:
        """A foreign name that resolves to this machine is how a web page gets at a loopback server."""
        match = _HOST.fullmatch(host)
        name = (match[1] or match[2]) if match else ""
        if name == "localhost" or name in self.hosts:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or bool(self.hosts & {"0.0.0.0", "::"})
        except ValueError:
            return False

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            given = headers.get("x-hermes-session-token", "")  # as Hermes Agent's dashboard sends it
        return hmac.compare_digest(given.strip().encode("latin-1"), self.token.encode())


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_counted() -> Message:  # a chunked body declares no length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._access.check_size(received)
            return message

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        try:
            self._access.check(scope["path"], Headers(scope=scope))
        except RequestRefused as refusal:
            return await response_to(refusal)(scope, receive, send_protected)
        return await self._app(scope, receive_counted, send_protected)
