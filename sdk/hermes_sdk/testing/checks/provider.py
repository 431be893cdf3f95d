"""What the core asks of a provider before it has any sandbox."""

import dataclasses
import inspect
import re
import socket
import threading
import time
from collections.abc import Callable, Mapping, Set
from typing import Any
from unittest import mock

from hermes_sdk.provider import BUILTIN_BACKEND_NAMES, Capability, SandboxInfo
from hermes_sdk.testing.check import Failure, Group, Skip, require, show
from hermes_sdk.testing.trial import Trial
from hermes_sdk.testing.watchdog import THREAD_NAME

QUICK_SECONDS = 2
_STAY_LOCAL = (
    "Look only at what is on the host: a program, a package, a token. Call the service when creating."
)

checks = Group("provider", fix="Return what TerminalEnvironmentProvider's type hints say, and do not raise.")


def _member(trial: Trial, name: str) -> Any:
    return trial.ask(lambda: getattr(trial.provider, name), name)


def _call(trial: Trial, name: str, *arguments: object) -> Any:
    return trial.ask(lambda: getattr(trial.provider, name)(*arguments), f"{name}()")


def _shaped(value: object, *types: type) -> bool:
    return isinstance(value, tuple | list) and len(value) == len(types) and all(map(isinstance, value, types))


def _require_quick(trial: Trial, name: str) -> None:
    # The best of three, so that a first import or a busy machine fails nobody.
    for _ in range(3):
        started = time.monotonic()
        _call(trial, name)
        seconds = time.monotonic() - started
        if seconds < QUICK_SECONDS:
            return
    raise Failure(f"{name}() returns within {QUICK_SECONDS} s", f"it took {seconds:.1f} s")


def _network_use(trial: Trial, name: str) -> list[object]:
    """Calls a method with this process's network cut off, and returns what it tried to reach."""
    reached: list[object] = []

    # Such as a stand-in for the service, or the reader of a running sandbox.
    bystanders = {thread for thread in threading.enumerate() if thread.name != THREAD_NAME}

    def guard(real: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(first: Any, *rest: Any, **options: Any) -> Any:
            is_socket = isinstance(first, socket.socket)
            if threading.current_thread() in bystanders or (is_socket and first.family == socket.AF_UNIX):
                return real(first, *rest, **options)
            reached.append(rest[0] if is_socket else first)
            raise OSError("The conformance kit has cut off the network.")

        return guarded

    with (
        mock.patch.object(socket.socket, "connect", guard(socket.socket.connect)),
        mock.patch.object(socket.socket, "connect_ex", guard(socket.socket.connect_ex)),
        mock.patch.object(socket, "getaddrinfo", guard(socket.getaddrinfo)),
    ):
        try:
            _call(trial, name)
        except Exception:
            if not reached:
                raise
    return reached


@checks.add(fix="Use lower-case letters, digits, `_` and `-`, as users type it in terminal.backend.")
def name(trial: Trial) -> None:
    """The name is one that `terminal.backend` can select."""
    value = _member(trial, "name")
    valid = isinstance(value, str) and re.fullmatch(r"[a-z0-9][a-z0-9_-]*", value)
    require(valid, "a name such as my_box", show(value))


@checks.add(fix="Choose a name that no built-in backend has.")
def name_not_reserved(trial: Trial) -> None:
    """A plugin does not take the name of a built-in backend."""
    if trial.plugin.built_in:
        raise Skip("This is a built-in backend.")
    value = _member(trial, "name")
    require(value not in BUILTIN_BACKEND_NAMES, "a name of its own", f"{value!r} is reserved")


@checks.add()
def descriptions(trial: Trial) -> None:
    """`display_name`, `description` and `env_description` are text."""
    for member in ("display_name", "description", "env_description"):
        value = _member(trial, member)
        require(isinstance(value, str) and value.strip(), f"{member} is text", show(value))


@checks.add(fix="Give an absolute path inside the sandbox, or `~`.")
def default_cwd(trial: Trial) -> None:
    """`default_cwd` is None, `.`, an absolute path or a path below `~`."""
    value = _member(trial, "default_cwd")
    valid = value in (None, ".") or (isinstance(value, str) and f"{value}/".startswith(("/", "~/")))
    require(valid, "None, /a/path or ~", show(value))


@checks.add(
    "advice",  # a provider from before this member existed may use the name for something else
    fix="Write `capabilities = frozenset({Capability.PARALLEL})`, or leave it out. All else is ignored.",
)
def capabilities(trial: Trial) -> None:
    """`capabilities` is a set of `Capability` members."""
    value = _member(trial, "capabilities")
    valid = isinstance(value, Set | list | tuple) and all(isinstance(item, Capability) for item in value)
    require(valid, "a set of Capability members", show(value))


@checks.add(fix="Add `**kwargs` to create_environment, since later versions pass more keywords.")
def unknown_keywords(trial: Trial) -> None:
    """`create_environment` accepts keywords that it does not know."""
    parameters = inspect.signature(trial.provider.create_environment).parameters.values()
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    require(open_ended, "create_environment takes **kwargs", "it takes only named keywords")
    trial.untouched_sandbox()
    trial.create(added_in_a_later_version=True)


@checks.add()
def is_available(trial: Trial) -> None:
    """`is_available()` returns True where the kit runs."""
    value = _call(trial, "is_available")
    require(value is True, "True", show(value))


@checks.add(fix=_STAY_LOCAL)
def is_available_quick(trial: Trial) -> None:
    """`is_available()` returns within two seconds."""
    _require_quick(trial, "is_available")


@checks.add(fix=_STAY_LOCAL)
def is_available_offline(trial: Trial) -> None:
    """`is_available()` opens no network connection."""
    reached = _network_use(trial, "is_available")
    require(not reached, "no use of the network", f"it tried to reach {show(reached)}")


@checks.add(fix='Return ("ready", "") once the backend is set up. The core creates no sandbox otherwise.')
def probe(trial: Trial) -> None:
    """`probe()` returns `ready` and a detail where the kit runs."""
    value = _call(trial, "probe")
    require(_shaped(value, str, str) and value[0] == "ready", '("ready", detail)', show(value))


@checks.add(fix=_STAY_LOCAL)
def probe_quick(trial: Trial) -> None:
    """`probe()` returns within two seconds."""
    _require_quick(trial, "probe")


@checks.add(fix=_STAY_LOCAL)
def probe_offline(trial: Trial) -> None:
    """`probe()` opens no network connection."""
    reached = _network_use(trial, "probe")
    require(not reached, "no use of the network", f"it tried to reach {show(reached)}")


@checks.add()
def check_requirements(trial: Trial) -> None:
    """`check_requirements(config)` returns True or False."""
    value = _call(trial, "check_requirements", {"env_type": _member(trial, "name"), **trial.scope.terminal})
    require(isinstance(value, bool), "True or False", show(value))


@checks.add()
def doctor_checks(trial: Trial) -> None:
    """`doctor_checks()` returns rows of (ok, label, detail)."""
    rows = _call(trial, "doctor_checks")
    valid = isinstance(rows, list | tuple) and all(_shaped(row, bool, str, str) for row in rows)
    require(valid, "a list of (bool, str, str)", show(rows))


@checks.add()
def setup_instructions(trial: Trial) -> None:
    """`setup_instructions()` returns a list of lines."""
    lines = _call(trial, "setup_instructions")
    valid = isinstance(lines, list | tuple) and all(isinstance(line, str) for line in lines)
    require(valid, "a list of str", show(lines))


@checks.add()
def setup_schema(trial: Trial) -> None:
    """`get_setup_schema()` returns a mapping whose `env_vars` each have a `key`."""
    schema = _call(trial, "get_setup_schema")
    valid = isinstance(schema, Mapping) and all(
        isinstance(item, Mapping) and item.get("key") for item in schema.get("env_vars", ())
    )
    require(valid, '{"name": ..., "env_vars": [{"key": ...}]}', show(schema))


@checks.add(fix="Leave bind() as it is, and read self.scope when a setting is needed.")
def bind(trial: Trial) -> None:
    """Binding a provider to a second profile leaves the first one alone."""
    mine = trial.provider.scope
    other = dataclasses.replace(mine, launch_dir=trial.host_dir)
    bound = _call(trial, "bind", other)
    require(bound.scope == other, "the copy sees the new scope", "it sees another")
    require(trial.provider.scope == mine, "the original keeps its scope", "it was changed in place")


@checks.add()
def list_sandboxes(trial: Trial) -> None:
    """`list_sandboxes()` returns SandboxInfo values."""
    found = _call(trial, "list_sandboxes")
    valid = isinstance(found, list | tuple) and all(isinstance(item, SandboxInfo) for item in found)
    require(valid, "a list of SandboxInfo", show(found))
