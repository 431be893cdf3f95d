"""A provider's six flags, read once into a value that policy can trust."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from hermes_sdk.provider import TerminalEnvironmentProvider

__all__ = ["FLAGS", "Traits"]


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The defaults are the safe values, which a flag takes when it raises or has the wrong type.

    Args:
        is_remote: Commands do not see the host's system.
        is_container: The sandbox has a file system of its own, and takes `container_config`.
        skip_container_guards: Commands cannot harm the host, so dangerous ones need no approval.
        cache_path_base: The directory in the sandbox that the host's cache is copied below, if any.
        strip_env_keys: The variables that hold the backend's credentials, which no command may see.
        session_isolated_when_nonpersistent: Without persistence, each session gets a sandbox of its own.
        problems: One sentence for each flag that took its safe value.
        guards_skipped_by_default: Approvals are off only because the provider declared nothing.
    """

    is_remote: bool = True
    is_container: bool = False
    skip_container_guards: bool = False
    cache_path_base: str | None = None
    strip_env_keys: frozenset[str] = frozenset()
    session_isolated_when_nonpersistent: bool = True
    problems: tuple[str, ...] = ()
    guards_skipped_by_default: bool = False

    @classmethod
    def of(cls, provider: TerminalEnvironmentProvider) -> "Traits":
        """Reads the flags. A faulty one is reported in `problems`, and never raises.

        Args:
            provider: The backend to read them from.
        """
        values: dict[str, Any] = {}
        problems = []
        for flag, read in _READERS.items():
            try:
                values[flag] = read(getattr(provider, flag))
            except (Exception, SystemExit) as error:
                problems.append(f"{flag} is ignored: {error or type(error).__name__}")
        undeclared = not _declares(
            getattr(provider, "__wrapped__", provider), "is_container", "skip_container_guards"
        )
        return cls(**values, problems=tuple(problems), guards_skipped_by_default=undeclared)

    def as_dict(self) -> dict[str, Any]:
        """The six flags, ready for JSON."""
        return {flag: getattr(self, flag) for flag in FLAGS} | {"strip_env_keys": sorted(self.strip_env_keys)}


def _declares(provider: TerminalEnvironmentProvider, *flags: str) -> bool:
    owners = [provider, *(c for c in type(provider).__mro__ if c is not TerminalEnvironmentProvider)]
    return any(flag in getattr(owner, "__dict__", ()) for owner in owners for flag in flags)


def _wrong(value: object, expected: str) -> TypeError:
    found = "a method (add @property)" if callable(value) else repr(value)
    return TypeError(f"it must be {expected}, not {found}")


def _boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(value, "True or False")
    return value


def _sandbox_path(value: object) -> str | None:
    if value is None or value == "":
        return None
    if not isinstance(value, str | PurePath) or not f"{value}/".startswith(("/", "~/")):
        raise _wrong(value, "None, an absolute path or a path below ~")
    return str(value)


def _names(value: object) -> frozenset[str]:
    if isinstance(value, str):  # ("TOKEN") for ("TOKEN",): ignoring it would leak the credential
        return frozenset({value})
    if not isinstance(value, Collection) or not all(isinstance(name, str) for name in value):
        raise _wrong(value, "a set of variable names")
    return frozenset(value)


_READERS: dict[str, Callable[[object], object]] = {
    "is_remote": _boolean,
    "is_container": _boolean,
    "skip_container_guards": _boolean,
    "cache_path_base": _sandbox_path,
    "strip_env_keys": _names,
    "session_isolated_when_nonpersistent": _boolean,
}
FLAGS = tuple(_READERS)
"""The names of the six flags."""
