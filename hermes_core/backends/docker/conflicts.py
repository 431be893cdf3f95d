"""Refuses extra arguments that would undo a setting, a pin or the backend's own arguments."""

import re
from collections.abc import Collection, Iterator

from hermes_core.backends.docker.exposure import reaches_host
from hermes_core.backends.docker.options import Option
from hermes_core.backends.docker.settings import LIMITS, Settings
from hermes_sdk import ConfigError

_RESERVED = {"attach", "detach", "entrypoint", "help", "name", "replace", "rm", "rmi", "rootfs"}
_MOUNTS = ("docker_volumes", "docker_mount_cwd_to_workspace")
_OVERRIDES = {
    "cpu-period": ("container_cpu",),
    "cpu-quota": ("container_cpu",),
    "cpus": ("container_cpu",),
    "init": ("docker_snap_compat",),
    "ipc": ("docker_shm_size",),
    "memory": ("container_memory",),
    "memory-swap": ("container_memory",),
    "mount": _MOUNTS,
    "network": ("docker_network",),
    "pids-limit": ("docker_pids_limit",),
    "pod": ("docker_network", "docker_shm_size"),
    "security-opt": ("docker_snap_compat",),
    "shm-size": ("docker_shm_size",),
    "storage-opt": ("container_disk",),
    "user": ("docker_run_as_host_user",),
    "userns": ("docker_run_as_host_user",),
    "volume": _MOUNTS,
    "volumes-from": _MOUNTS,
}
# Options that open the host without giving power over the engine or the kernel.
_POWERLESS = {"gpus", "group-add", "log-driver", "log-opt", "network", "user"}
_CONFINEMENT = ("docker_network", *_MOUNTS, *LIMITS)


def refuse_conflicts(settings: Settings, pinned: Collection[str]) -> None:
    # An administrator who pins the extra arguments too means both.
    pins = () if "terminal.docker_extra_args" in pinned else pinned
    for option in settings.options:
        if option.name in _RESERVED or (
            option.name == "label" and option.value.startswith("hermes-terminal.")
        ):
            raise _conflict(option, "would take over what the backend manages itself", "Remove it.")
        if option == ("network", "none") and not settings.has_network:
            continue
        for key in _keys_at_stake(option):
            if f"terminal.{key}" in pins:
                problem = f"could undo terminal.{key}, which your administrator has pinned"
                raise _conflict(option, problem, "Remove it, or ask your administrator.")
        if option.name in {"network", "pod"} and not settings.docker_network:
            raise _conflict(option, "contradicts terminal.docker_network: false", "Remove one of them.")
        if option.name == "user" and settings.docker_run_as_host_user:
            raise _conflict(
                option, "contradicts terminal.docker_run_as_host_user: true", "Remove one of them."
            )


def replaced_limits(settings: Settings) -> dict[str, Option]:
    """The limits that an extra argument sets in their place."""
    return {
        key: option
        for option in settings.options
        if option.name not in {"ipc", "memory-swap", "pod"}
        for key in _OVERRIDES.get(option.name, ())
        if key in LIMITS
    }


def _keys_at_stake(option: Option) -> Iterator[str]:
    yield from _OVERRIDES.get(option.name, ())
    if option.name == "env":
        name, assigned, _ = option.value.partition("=")
        yield f"docker_env.{name}"
        if not assigned:
            yield "docker_forward_env"
    if option.name in {"env-file", "env-host"}:
        yield "docker_forward_env"
    if option.name in {"tmpfs", "mount", "volume"} and re.search(r"/dev/+shm", option.value):
        yield "docker_shm_size"
    # With the engine's socket, a device or a capability, a command can lift any limit from inside.
    if reaches_host(option) and option.name not in _POWERLESS:
        yield from _CONFINEMENT


def _conflict(option: Option, problem: str, hint: str) -> ConfigError:
    shown = option.name if option.name == "env" else f"{option.name}={option.value}"
    return ConfigError(f"--{shown} in terminal.docker_extra_args {problem}.", hint=hint)
