"""Opens the proxy's own connections: to an address that the rule allows, or to the host's upstream proxy."""

import asyncio
import base64
import socket
from collections.abc import Mapping
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from hermes_core.config.hosts import Address, Place
from hermes_core.policy.network import NetworkRule

PIECE = 1 << 18
CONNECT_SECONDS = 30
_ATTEMPT_SECONDS = 10
"""For an address that is not the name's last."""
UPSTREAM_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class Refused(Exception):
    """The rule is against it."""


class Unreachable(Exception):
    """It is allowed, but there is no way there."""


class Link(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    upstream_headers: list[tuple[bytes, bytes]] | None
    """None unless it leads to the upstream proxy."""


async def open_link(rule: NetworkRule, place: Place, scheme: str, variables: Mapping[str, str]) -> Link:
    """`variables` are the host's own proxy variables, by their names in lower case."""
    if reason := rule.against(place):
        raise Refused(reason)
    upstream = variables.get(f"{scheme}_proxy") or variables.get("all_proxy")
    if upstream and proxy_bypass_environment(str(place), {"no": variables.get("no_proxy", "")}):
        upstream = None
    try:
        addresses = await _resolve(place)
    except OSError as error:
        if upstream:  # behind one, a host often cannot resolve outside names
            return await _to_upstream(upstream)
        raise Unreachable(f"the name was not found ({error.strerror or 'no answer'})") from None
    reasons = [rule.against_address(address, place.port) for address in addresses]
    allowed = [address for address, reason in zip(addresses, reasons, strict=True) if not reason]
    direct = not upstream or all(address.is_loopback for address in allowed)
    # An upstream proxy chooses among the addresses itself.
    if not allowed or (not direct and any(reasons)):
        raise Refused(next(filter(None, reasons)))
    if upstream and not direct:
        return await _to_upstream(upstream)
    for address in allowed[:-1]:
        try:
            return Link(*await _connect(str(address), place.port, _ATTEMPT_SECONDS), None)
        except Unreachable:
            continue
    return Link(*await _connect(str(allowed[-1]), place.port, CONNECT_SECONDS), None)


async def _resolve(place: Place) -> list[Address]:
    if not isinstance(place.host, str):
        return [place.host]
    async with asyncio.timeout(CONNECT_SECONDS):
        found = await asyncio.get_running_loop().getaddrinfo(place.host, place.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(row[4][0]) for row in found))


async def _to_upstream(url: str) -> Link:
    """No message quotes the URL, which may hold a password."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError
    except (ValueError, KeyError):
        raise Unreachable("the host's own proxy variable is not an http:// or https:// address") from None
    headers = []
    if parts.username:
        secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers.append((b"Proxy-Authorization", b"Basic " + base64.b64encode(secret.encode())))
    try:
        return Link(*await _connect(parts.hostname, port, CONNECT_SECONDS, parts.scheme == "https"), headers)
    except Unreachable as error:
        raise Unreachable(f"the host's own proxy did not answer: {error}") from None


async def _connect(
    host: str, port: int | None, seconds: float, tls: bool = False
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.open_connection(host, port, ssl=tls or None, limit=PIECE)
    except OSError as error:
        raise Unreachable(str(error) or f"no answer within {seconds:g} s") from None
