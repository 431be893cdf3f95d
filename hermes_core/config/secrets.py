"""Recognises credentials among settings, so that they are not shown."""

import re
from collections.abc import Collection, Mapping
from typing import Any

MASK = "********"
MIN_SECRET_LENGTH = 6  # a shorter value would match ordinary text

_SECRET_NAME = re.compile(
    r"(?i)(^|[._-])(\w*(token|secret|password|passwd|passphrase|apikey)|key|pass|pwd|pat|credentials?"
    r"|auth|authorization|cookie|dsn)([_-](id|value|\d+))?$"
)
_HARMLESS = ("terminal.ssh_key", "terminal.docker_shared_container_key", "TERMINAL_", "PWD")
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)")
_ASSIGNED_NAME = re.compile(r"(?<![\w.-])([\w.-]+)=")


def looks_secret(name: str) -> bool:
    return not name.startswith(_HARMLESS) and bool(_SECRET_NAME.search(name[-100:]))


def hide(text: str, known: Collection[str]) -> str:
    """Text without the `known` values, and without the password of any URL."""
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\g<1>{MASK}", text)


def masked(key: str, value: Any, known: Collection[str] = ()) -> Any:
    """Hides a value under a credential's name, and within text a password or any of the `known` values."""
    if isinstance(value, Mapping):
        return {name: masked(f"{key}.{name}".lstrip("."), item, known) for name, item in value.items()}
    if isinstance(value, list):
        return [masked(key, item, known) for item in value]
    if looks_secret(key) and not isinstance(value, bool | None) and value != "":
        return MASK
    if not isinstance(value, str):
        return value
    value = hide(value, known)
    for match in _ASSIGNED_NAME.finditer(value):  # as in `--env=API_TOKEN=x` or `?key=x`
        if looks_secret(match[1]):
            return value[: match.end()] + MASK
    return value
