"""The types of settings. Each reads a value from a file, a variable or Python alike."""

import copy
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from hermes_sdk._text import Bare
from hermes_sdk.errors import ConfigError

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_TRUE = ("true", "yes", "on")
_FALSE = ("false", "no", "off")
# No leading zero and no exponent: YAML versions disagree on those, so they stay text.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


class Kind(NamedTuple):
    allowed: str
    """Completes "must be ..."."""
    read: Callable[[Any], Any]
    """Raises ValueError for a wrong value, and returns None for one that sets nothing."""
    merges: bool = False
    """A mapping whose entries are leaves."""


def natural(value: Any) -> Any:
    """A copy of a value that has no declared type, with bare text read as YAML reads it."""
    if isinstance(value, Bare):
        if value.lower() in _TRUE + _FALSE:
            return value.lower() in _TRUE
        if _NUMBER.fullmatch(value):
            return float(value) if "." in value else int(value)
        return str(value)
    if isinstance(value, Mapping):
        return {key: natural(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [natural(item) for item in value]
    return value if isinstance(value, str | int | float | None) else copy.deepcopy(value)


def structured(value: Any) -> Any:
    """Lists and mappings travel through variables and options as JSON or one-line YAML."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        from hermes_sdk._yaml import parse_value  # a bundle may have no PyYAML

        return parse_value(value)
    except (ConfigError, ImportError) as error:
        raise ValueError from error


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    # Hermes Agent hands over an unquoted 2025-01-31 as a date.
    if not isinstance(value, str | int | float | date | os.PathLike) or "\0" in str(value):
        raise ValueError
    return str(value)


def _boolean(value: Any) -> bool:
    word = _text(value).strip().lower()
    if word not in (*_TRUE, *_FALSE, "1", "0"):
        raise ValueError
    return word in (*_TRUE, "1")


def _mapping(value: Any) -> Mapping[str, Any]:
    if not isinstance(found := structured(value), Mapping):
        raise ValueError
    return found


def number(allowed: str, accept: Callable[[float], bool] = math.isfinite, *, as_type: Any = None) -> Kind:
    """Without `as_type`, a whole number is an int and any other a float."""

    def read(value: Any) -> Any:
        found = float(text := _text(value).strip())
        if not math.isfinite(found) or not accept(found) or (as_type is int and not found.is_integer()):
            raise ValueError
        if as_type is float or not found.is_integer():
            return found
        return int(text) if text.lstrip("+-").isdecimal() else int(found)

    return Kind(allowed, read)


def matching(allowed: str, pattern: re.Pattern[str], *, lower: bool = False) -> Kind:
    def read(value: Any) -> str | None:
        text = _text(value).strip()
        if text and not pattern.fullmatch(text):
            raise ValueError
        return (text.lower() if lower else text) or None

    return Kind(allowed, read)


def one_of(choices: Sequence[Any], synonyms: Mapping[str, Any] | None = None) -> Kind:
    exact = {_text(choice): choice for choice in choices}
    loose = {**(synonyms or {}), **{text.lower(): choice for text, choice in exact.items()}}

    def read(value: Any) -> Any:
        text = _text(value).strip()
        if text not in exact and text.lower() not in loose:
            raise ValueError
        return exact[text] if text in exact else loose[text.lower()]

    return Kind(f"one of {', '.join(exact)}", read)


def list_of(allowed: str, item: Kind, *, words: bool = False) -> Kind:
    """Lone text is a list of one or, where items are `words`, of all that commas or spaces set apart."""

    def read(value: Any) -> list[Any]:
        found = structured(value)
        if isinstance(found, str):
            found = found.replace(",", " ").split() if words else [found] * bool(found.strip())
        if not isinstance(found, list | tuple | set | frozenset):
            raise ValueError
        items = [item.read(entry) for entry in found if entry is not None]
        return [entry for entry in items if entry is not None]

    return Kind(allowed, read)


TEXT = Kind("text", _text)
BOOLEAN = Kind("true or false", _boolean)
ANYTHING = Kind("anything", natural)
MAPPING = Kind("a mapping, such as {NAME: value}", _mapping, merges=True)

DECLARABLE = {
    "str": TEXT,
    "int": number("a whole number", as_type=int),
    "float": number("a number", as_type=float),
    "bool": BOOLEAN,
    "list": list_of("a list, such as [a, b]", ANYTHING),
    "dict": MAPPING,
    "secret": TEXT,
}
"""By the name that a plugin's `config_schema` gives them."""


def declared(type_name: str, choices: Sequence[Any], default: Any) -> Kind:
    """The kind of a plugin's setting. Its default is always allowed, since the user did not choose it."""
    kind = DECLARABLE[type_name]
    if not choices or kind.merges:
        return kind
    item, defaults = (ANYTHING, default or ()) if type_name == "list" else (kind, [default])
    words = one_of([choice for choice in choices if isinstance(choice, str | int | float)])

    def read(value: Any) -> Any:
        typed = item.read(value)
        return typed if typed in (*choices, *defaults) else words.read(value)

    choice = Kind(words.allowed, read)
    return (
        list_of(f"a list in which each item is {choice.allowed}", choice) if type_name == "list" else choice
    )
