"""The entries of `terminal.network_allow` and `network_deny`, and the places that they are compared with."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

Address = IPv4Address | IPv6Address
_LABEL = r"[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9_])?"
_NAME = re.compile(rf"(?:{_LABEL}\.)*{_LABEL}")
_NUMERIC_END = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)$")
"""The system would read such a name as an address: 127.1, or 0x7f000001."""
_AMBIGUOUS = re.compile("[%ßẞς\u200c\u200d]")
"""A zone, or a letter that Python's IDNA and today's programs turn into different hosts."""
_WITH_PORT = re.compile(r"(?:\[(?P<six>[^]]*:[^]]*)\]|(?P<host>[^:]*))(?::(?P<port>[0-9]{1,5}))?")


class Place(NamedTuple):
    host: str | Address
    """A name is in lower case ASCII, with no final dot. In an entry it may start with `*.`."""
    port: int | None

    @classmethod
    def parse(cls, text: str, *, wildcard: bool = False) -> "Place":
        """Raises ValueError."""
        if len(text) > 300 or _AMBIGUOUS.search(text):
            raise ValueError
        if not (parts := _WITH_PORT.fullmatch(text)):
            return cls(IPv6Address(text), None)
        port = None if parts["port"] is None else int(parts["port"])
        if port is not None and not 0 < port < 65536:
            raise ValueError
        if parts["six"]:
            return cls(IPv6Address(parts["six"]), port)
        with suppress(ValueError):
            return cls(ip_address(parts["host"]), port)
        star = "*." if wildcard and parts["host"].startswith("*.") else ""
        name = parts["host"].removeprefix(star).encode("idna").decode().lower().removesuffix(".")
        if not _NAME.fullmatch(name) or _NUMERIC_END.search(name):
            raise ValueError
        return cls(star + name, port)

    def __str__(self) -> str:
        host = f"[{self.host}]" if isinstance(self.host, IPv6Address) else str(self.host)
        return host if self.port is None else f"{host}:{self.port}"
