"""Hermes Agent's functions take no scope, so the caller's travels beside each call into a plugin."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, wraps
from inspect import isroutine
from typing import Any, Protocol

from hermes_core.compat.profiles import carrying, serves_one_profile
from hermes_core.config import Scope
from hermes_sdk import PluginError, ProviderScope, TerminalEnvironmentProvider

_active: ContextVar["Host"] = ContextVar("hermes_host")
_latest: list["Host"] = []


class Registrations(Protocol):
    """What a host needs of the plugin's `ctx`."""

    plugin_id: str
    variables: frozenset[str] | None
    providers: list[TerminalEnvironmentProvider]

    def register_terminal_environment_provider(self, provider: TerminalEnvironmentProvider) -> object: ...

    def not_hosted(self, what: str) -> None: ...


@dataclass(eq=False)
class Host:
    """One plugin, as one session sees it."""

    context: Registrations
    scope: Scope
    """Replaced when the plugin saves a setting, so that it reads back what it wrote."""
    bound: ProviderScope | None = None
    """None until a session binds the provider."""
    secret_keys: frozenset[str] = field(default_factory=frozenset)
    credentials: Callable[[], frozenset[str]] = frozenset
    """Gives the variables of all backends, where `secret_keys` has this plugin's."""

    def variable(self, name: str) -> str | None:
        self.reads(name)
        if name in self.terminal_variables:
            return self.terminal_variables[name]
        if self.bound and (value := self.bound.secret(name)) is not None:
            return value
        found = self.scope.variable(name)
        return found.value if found else None

    def reads(self, name: str) -> None:
        """Looks up the setting behind a variable, so that a change to it replaces the plugin's sandbox.

        A name that ends in `_` is one that the plugin completes, and stands for all that start so.
        """
        if self.bound and name.startswith("TERMINAL_"):
            for key in self.bound.terminal:
                if _spelled(key) == name or (name.endswith("_") and _spelled(key).startswith(name)):
                    self.bound.terminal.get(key)

    @cached_property
    def terminal_variables(self) -> dict[str, str]:
        """The `terminal` section as Hermes Agent spells it in variables. A mapping may hold secrets."""
        section: Any = self.bound.terminal if self.bound else self.scope.get("terminal")
        return {
            _spelled(key): value if isinstance(value, str) else json.dumps(value, default=str)
            # Not `section.items()`, which would count as the plugin's reading them all.
            for key, value in dict.items(section if isinstance(section, dict) else dict(section))
            if value is not None and value != "" and not isinstance(value, dict)
        }

    @cached_property
    def carried(self) -> dict[str, str]:
        """The settings, and the variables that this plugin has a use for. The rest of .env stays out."""
        if (named := self.context.variables) is None:
            return {}
        family = tuple(
            {f"{key.partition('_')[0]}_" for key in self.secret_keys}
        )  # read by the vendor's library
        names = {name for name in self.scope.variables if name.startswith(family)} | named | self.secret_keys
        values = {name: self.variable(name) for name in names} | self.terminal_variables
        values["HERMES_HOME"] = str(self.scope.home)
        inherited = self.scope.launch.environ
        return {n: v for n, v in values.items() if v is not None and v != inherited.get(n) and "\0" not in v}

    def warn_if_not_carried(self) -> None:
        if self.bound and self.carried and not serves_one_profile():
            self.bound.notify(
                f"This process serves several profiles, so whatever the plugin {self.context.plugin_id} "
                "reads with os.getenv is not this profile's. If that matters, use one process each."
            )

    def unset_line(self, *, settings: bool) -> str:
        """Shell text to put before a command, since the plugin's processes inherit `os.environ`."""
        inherited = self.scope.launch.environ
        allowed = self.bound.environ if self.bound else inherited
        names = {
            name for name in (*inherited, *self.carried) if name not in allowed or name in self.secret_keys
        }
        if not settings:  # most commands then reach the plugin exactly as they were written
            names -= {*self.terminal_variables, "HERMES_HOME"}
        words = sorted(name for name in names if name.isascii() and name.isidentifier())
        return f"unset {' '.join(words)}\n" if words else ""

    def member(self, owner: object, name: str) -> Any:
        """An attribute of a plugin's object, read and called with this host active."""
        with self.active():
            member = getattr(owner, name)
        if not isroutine(member):
            return member

        @wraps(member)
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.active():
                return member(*args, **kwargs)

        return call

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _active.set(self)
        _latest[:] = [self]
        try:
            with carrying(self.carried):
                yield
        finally:
            _active.reset(token)


def _spelled(key: str) -> str:
    return "TERMINAL_ENV" if key == "backend" else f"TERMINAL_{key.upper()}"


def active_host() -> Host | None:
    return _active.get(None)


def current_host() -> Host:
    """A thread that a plugin started knows no caller. With one profile there is no doubt whose it is."""
    if host := active_host():
        return host
    if _latest and serves_one_profile():
        return _latest[0]
    raise PluginError(
        "A plugin's own thread asked for settings, and this process serves several profiles.",
        hint="Start the thread with agent.memory_provider.spawn_context_thread.",
    )
