"""The unpinned keys and the options that can undo a pin. docs/administration.md has the same table."""

from collections.abc import Iterator
from fnmatch import filter as matching

from hermes_core.backends.settings import OWNERS
from hermes_core.config import Scope
from hermes_core.config.pins import holds_in_a_sandbox
from hermes_core.diagnostics.findings import Finding
from hermes_core.policy.audit_path import audit_path, require_lasting
from hermes_sdk import ConfigError

_LABEL = "Managed scope"
_CHOICE = ("terminal.backend", "terminal.allowed_backends")
_BACKENDS_OWN = ("container", *OWNERS)
_MOUNTS = ("terminal.docker_volumes", "terminal.docker_mount_cwd_to_workspace")
_HANDING_OVER = ("terminal.env_passthrough", "terminal.docker_forward_env")
_SSH_TARGET = ("terminal.ssh_host", "terminal.ssh_config_file")

KEYS = {
    "audit.enabled": ("audit.path",),
    "audit.path": ("audit.enabled",),
    "approvals.mode": ("command_allowlist",),
    "command_allowlist": ("approvals.mode",),
    "approvals.deny": ("terminal.shell_init_files",),
    "plugins.enabled": ("plugins.disabled",),
    "terminal.container_persistent": ("terminal.docker_persist_across_processes",),
    "terminal.docker_persist_across_processes": ("terminal.container_persistent",),
    "terminal.docker_network": ("terminal.docker_volumes",),  # the engine's socket can be mounted
    "terminal.network_allow": ("terminal.network",),
    "terminal.network_deny": ("terminal.network",),
    "terminal.vercel_image": ("terminal.vercel_runtime",),
    "terminal.auto_source_bashrc": ("terminal.shell_init_files",),
    "terminal.shell_init_files": ("terminal.auto_source_bashrc",),
    **dict.fromkeys(_MOUNTS, _MOUNTS),
    **dict.fromkeys(_HANDING_OVER, _HANDING_OVER),
    **dict.fromkeys(_SSH_TARGET, _SSH_TARGET),
}
"""A pinned key, and the keys that have to be pinned with it."""

BACKEND_KEYS = {"docker": (*_MOUNTS, "terminal.docker_extra_args"), "ssh": _SSH_TARGET}
"""The keys with which a pinned backend can be made to reach the host."""

VARIABLE_KEYS = {"docker": ("terminal.docker_extra_args",)}
"""The keys with which a backend can be made to override a variable of the managed .env."""

OPTIONS = {
    "terminal.timeout": "--timeout",
    "terminal.cwd": "--cwd",
    "terminal.max_output_bytes": "max_output",
    "approvals.mode": "--yes",
}
"""A pinned key, and what a caller can pass in its place."""


def gap_findings(scope: Scope) -> Iterator[Finding]:
    pinned = scope.pinned
    # With approvals off there is no question that a user could avoid.
    guards = pinned - {"approvals.mode"} if scope.get("approvals.mode") == "off" else pinned
    for key in sorted(guards):
        yield from _unpinned(scope, key, KEYS.get(key, ()))
        if option := OPTIONS.get(key):
            detail = f"{key} is pinned, but a caller can undo it for one command with {option}."
            yield Finding("warning", _LABEL, detail, "No setting prevents that, so rely on it as a default.")
    if "terminal.network" in pinned and scope.get("terminal.network") == "allowlist":
        yield from _unpinned(scope, "terminal.network", ("terminal.network_allow",))
    if choice := next((key for key in _CHOICE if key in pinned), None):
        allowed = [scope.get(choice)] if choice == "terminal.backend" else scope.get(choice)
        yield from _unpinned(scope, choice, tuple(k for name in allowed for k in BACKEND_KEYS.get(name, ())))
    elif own := sorted(key for name in _BACKENDS_OWN for key in matching(pinned, f"terminal.{name}_*")):
        yield from _unpinned(scope, own[0], _CHOICE[:1])
    for name in _left_outside(scope):
        yield from _unpinned(scope, name, VARIABLE_KEYS.get(scope.get("terminal.backend"), ()))
    yield from _proxies(scope)
    if scope.get("audit.enabled"):
        try:
            require_lasting(scope, audit_path(scope))
        except ConfigError as error:
            yield Finding.of(error, "error", _LABEL, "")


def _unpinned(scope: Scope, pin: str, keys: tuple[str, ...]) -> Iterator[Finding]:
    described = []
    for key in (key for key in keys if key not in scope.pinned):
        origin = scope.leaf(key).origin
        described.append(key if origin.layer == "default" else f"{key} (now set by {origin})")
    if described:
        detail = f"{pin} is pinned, but a user can undo it with {' or '.join(described)}."
        yield Finding("warning", _LABEL, detail, f"Pin {'those' if described[1:] else 'that'} too.")


def _left_outside(scope: Scope) -> list[str]:
    """Variables of the managed .env that nothing pinned gives to a container."""
    forwarded = [name for key in _HANDING_OVER if key in scope.pinned for name in scope.get(key)]
    return [
        name
        for name in scope.managed.env.variables
        if holds_in_a_sandbox(name)
        and not name.startswith("TERMINAL_")
        and name not in forwarded
        and f"terminal.docker_env.{name}" not in scope.pinned
    ]


def _proxies(scope: Scope) -> Iterator[Finding]:
    """Programs differ in which spelling they read first."""
    for names, place in (
        (set(scope.managed.env.variables), "the managed .env"),
        ({key.rpartition(".")[2] for key in matching(scope.pinned, "terminal.docker_env.*")}, "docker_env"),
    ):
        proxies = sorted(name for name in names if name.lower() in ("http_proxy", "https_proxy", "all_proxy"))
        rivals = {spell(name) for name in (*proxies, "no_proxy") for spell in (str.lower, str.upper)} - names
        if proxies and rivals:
            detail = f"{proxies[0]} is pinned, but a user can undo it with {' or '.join(sorted(rivals))}."
            yield Finding("warning", _LABEL, detail, f"Set each of them in {place} too.")
