"""The types of settings. Each reads a value from a file, a variable or Python alike."""

import copy
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hermes_sdk import ConfigError

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_TRUE = ("true", "yes", "on")
_FALSE = ("false", "no", "off")
# No leading zero and no exponent: YAML versions disagree on those, so they stay text.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


class Bare(str):
    """Text without quotes. The setting's type decides whether `off` or `3.10` is more than text."""

    __slots__ = ()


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
    from hermes_core.config.yaml_reader import parse_value

    try:
        return parse_value(value)
    except ConfigError as error:
        raise ValueError from error


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float | os.PathLike) or "\0" in str(value):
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
