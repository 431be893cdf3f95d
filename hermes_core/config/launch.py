"""Everything about one start of the program that settings depend on, apart from files."""

import copy
import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hermes_sdk import ConfigError
from hermes_sdk._text import Bare

_carried: dict[str, tuple[str | None, str]] = {}  # name: (the inherited value, ours)
_carrying = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What settings are resolved from, apart from files. `capture` takes it from this process.

    Args:
        environ: The environment variables at the start.
        cwd: The host directory that the user works in.
        profile: The profile's name. None means the default profile.
        overlay: Settings below those of config.yaml, as dotted keys or nested mappings.
        backend: The caller's explicit choice, which beats config.yaml and is refused against a pin.
        settings: More explicit choices, which do the same, as dotted keys or nested mappings.
    """

    environ: Mapping[str, str] = field(repr=False)
    cwd: Path
    profile: str | None = None
    overlay: Mapping[str, Any] = field(default_factory=dict, repr=False)
    backend: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def capture(
        cls,
        *,
        profile: str | None = None,
        overlay: Mapping[str, Any] | None = None,
        backend: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> "Launch":
        """A launch with this process's environment and directory, as they are now.

        Args:
            profile: The profile's name. None means the default profile.
            overlay: Settings below those of config.yaml, as dotted keys or nested mappings. It is copied.
            backend: The caller's explicit choice, which beats config.yaml and is refused against a pin.
            settings: More explicit choices, which do the same. It is copied.

        Raises:
            ConfigError: `overlay` or `settings` is not a mapping, or the current directory cannot be named.
        """
        return cls(
            environ=ambient_environ(),
            cwd=_working_directory(),
            profile=profile,
            overlay=copied("overlay", overlay),
            backend=backend,
            settings=copied("settings", settings),
        )


def copied(name: str, values: Mapping[str, Any] | None) -> dict[str, Any]:
    """The caller may change its own later, which a reload must not see."""
    if not isinstance(values, Mapping | None):
        raise ConfigError(
            f"The {name} must be a mapping, not {type(values).__name__}.",
            hint=f"For example: {name}={{'terminal.timeout': 60}}",
        )
    return copy.deepcopy(dict(values or {}))


def parse_overlay(assignments: Iterable[str]) -> dict[str, Any]:
    """Reads `--set KEY=VALUE` options. The key's type decides later what the text means."""
    overlay: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise ConfigError(
                f"--set takes KEY=VALUE, not {assignment!r}.", hint="For example: --set terminal.timeout=60"
            )
        overlay[key.strip()] = Bare(value) if value else ""
    return overlay


def carry(name: str, value: str) -> None:
    """Puts a value in `os.environ` for a plugin that looks nowhere else, hidden from every later launch."""
    with _carrying:
        _carried[name] = (_inherited(name), value)
        os.environ[name] = value


def take_back(name: str) -> None:
    """Undoes `carry`. The same value is the program's own from now on, should it set it."""
    with _carrying:
        if (inherited := _inherited(name)) is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = inherited
        _carried.pop(name, None)


def ambient_environ() -> dict[str, str]:
    """`os.environ` as it would be without `carry`."""
    with _carrying:
        environ = {**os.environ, **{name: _inherited(name) for name in _carried}}
    return {name: value for name, value in environ.items() if value is not None}


def _inherited(name: str) -> str | None:
    current = os.environ.get(name)
    original, ours = _carried.get(name, (current, current))
    return original if current == ours else current


def _working_directory() -> Path:
    try:
        return Path.cwd()
    except OSError as error:
        # Settings need no directory. A session that needs this one reports that it is gone.
        if os.path.isabs(remembered := os.environ.get("PWD", "")):
            return Path(remembered)
        raise ConfigError(
            f"The current directory cannot be used: {error.strerror}.", hint="Change to another one."
        ) from error
