"""Looks for a credential in text, and in what an object holds."""

import base64
from collections.abc import Iterator, Mapping
from types import ModuleType
from urllib.parse import quote

from hermes_sdk.scope import ProviderScope

_SHORTEST = 12
_DEPTH = 6


def encodings(value: str) -> set[str]:
    """The forms that masking misses: in a URL, and at any place in base64, as in a Basic header."""
    data, forms = value.encode(errors="replace"), {quote(value, safe="", errors="replace")}
    for before in range(3):
        # The first and the last four characters depend on the neighbours.
        text = base64.b64encode(bytes(before) + data).decode()
        forms.add(text[4 if before else 0 : -4])
    return {form for form in forms - {value} if len(form) >= _SHORTEST}


def shows(text: str, value: str) -> bool:
    return any(form in text for form in (value, *encodings(value)))


def holds(owner: object, value: str) -> bool:
    """Whether it is in an object's attributes, or in theirs. A scope does not count: it has all of them."""
    return any(shows(text, value) for text in _texts(owner, _DEPTH, set()))


def _texts(item: object, depth: int, seen: set[int]) -> Iterator[str]:
    if isinstance(item, str | bytes):
        yield str(item)
    elif depth and id(item) not in seen and not isinstance(item, ProviderScope | ModuleType | type):
        seen.add(id(item))
        members = item if isinstance(item, Mapping | list | tuple) else getattr(item, "__dict__", {})
        for member in list(members.values() if isinstance(members, Mapping) else members):
            yield from _texts(member, depth - 1, seen)
