"""Decides where a sandbox may connect. It looks nothing up, and makes no connection."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network

from hermes_core.config import Scope
from hermes_core.config.hosts import Address, Place
from hermes_core.config.keys import NETWORK_KEYS

_, ALLOW, DENY = NETWORK_KEYS
_TRANSLATED = IPv6Network("64:ff9b::/96")


@dataclass(frozen=True)
class NetworkRule:
    allow: tuple[Place, ...]
    deny: tuple[Place, ...]

    @classmethod
    def of(cls, scope: Scope) -> "NetworkRule":
        """Only an allowlist allows anything."""
        allow = scope.get(ALLOW) if scope.get("terminal.network") == "allowlist" else ()
        return cls.parse(allow, scope.get(DENY))

    @classmethod
    def parse(cls, allow: Iterable[str], deny: Iterable[str]) -> "NetworkRule":
        allowed, denied = (tuple(Place.parse(text, wildcard=True) for text in each) for each in (allow, deny))
        return cls(allowed, denied)

    def against(self, place: Place) -> str | None:
        """Why this place is refused. Ask it first, so that a refused name is never looked up."""
        if _lists(self.deny, place):
            return f"it is in {DENY}"
        return None if _lists(self.allow, place) else f"it is not in {ALLOW}"

    def against_address(self, address: Address, port: int | None) -> str | None:
        """Why an address that an allowed name resolves to is refused."""
        place = Place(address, port)
        if _lists(self.deny, place):
            return f"its address {address} is in {DENY}"
        if _is_public(_plain(address)) or _lists(self.allow, place):
            return None
        return f"its address {address} is not public, and that address is not in {ALLOW}"


def _lists(entries: Iterable[Place], place: Place) -> bool:
    return any(entry.port in (None, place.port) and _covers(entry.host, place.host) for entry in entries)


def _covers(entry: str | Address, host: str | Address) -> bool:
    if isinstance(entry, str) and isinstance(host, str):
        return host.endswith(entry[1:]) if entry.startswith("*.") else host == entry
    return not isinstance(entry, str) and not isinstance(host, str) and _plain(entry) == _plain(host)


def _plain(address: Address) -> Address:
    """The IPv4 address that an IPv6 one only wraps, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _TRANSLATED:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address.is_site_local:
        return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
