"""Under `terminal.network`, refuses whatever would give a container another way out than our proxy."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_core.backends.docker.client import Client
from hermes_core.backends.docker.exposure import reaches_host
from hermes_core.backends.docker.mounts import binds_of, mount_fields
from hermes_core.backends.docker.options import Option
from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.engine.paths import host_path
from hermes_sdk import ConfigError

_EXTRA = "terminal.docker_extra_args"
# These reach the host, but not its network. A log driver could send a command's words anywhere.
_NO_WAY_OUT = re.compile(
    r"--(gpus|group-add|oom-[a-z-]+|runtime|volume)=.*|--log-driver=(none|local|json-file)"
    r"|--log-opt=max-(size|file)=.*|--security-opt=label[=:].*",
    re.S,
)
_MOUNT_FIELDS = {"type", "source", "src", "target", "destination", "dst", "ro", "readonly", "relabel"}
_ENGINES = ("/run/containerd", "/run/podman", "~/.docker", "~/.colima", "~/.orbstack")
_KERNEL = ("/proc", "/sys")


def refuse_ways_out(client: Client, settings: Settings) -> None:
    scope = settings.scope
    if not scope.offline:
        return
    rule = f"terminal.network: {scope.terminal['network']}"
    for option in settings.options:
        if option.name in ("network", "pod") and option != ("network", "none"):
            raise ConfigError(f"{option} in {_EXTRA} contradicts {rule}.", hint="Remove one of them.")
    for setting, what in _ways_out(client, settings):
        if setting not in scope.pinned:  # an administrator who pins it means both
            raise ConfigError(
                f"{setting} has {what}, with which a command could get round {rule}.",
                hint=f"Remove it, or have your administrator pin {setting} with it.",
            )


def require_no_network(found: dict[str, Any]) -> None:
    """Asks the engine, since a container may be older than the settings."""
    mode, networks = found["HostConfig"]["NetworkMode"], found["NetworkSettings"].get("Networks") or ()
    if {mode, *networks} != {"none"}:
        raise ConfigError(
            f"The container {found['Name'].removeprefix('/')} has a network, which terminal.network forbids.",
            hint="Delete it with `hermes sandboxes remove`, and check the engine's own defaults.",
        )


def _ways_out(client: Client, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each with the setting that asks for it."""
    for option in settings.options:
        if reaches_host(option) and not (_NO_WAY_OUT.fullmatch(str(option)) or _is_plain_mount(option)):
            yield _EXTRA, str(option)
    binds = binds_of(settings)
    sockets = _sockets(settings) if binds else []
    for bind in binds:
        source = Path(os.path.realpath(bind.source))
        if source.is_socket() or any(map(source.is_relative_to, _KERNEL)):
            yield bind.setting, f"a mount of {bind.source}"
        elif socket := next((path for path in sockets if path.is_relative_to(source)), None):
            yield bind.setting, f"a mount of {bind.source} (it holds {socket})"
    for setting, name in _named_volumes(settings):
        # Such a volume may be a directory of the host, or of another machine.
        asked = client.attempt("volume", "inspect", "--format={{.Driver}} {{len .Options}}", "--", name)
        if asked.stdout.strip() not in ("", "local 0"):
            yield setting, f"the volume {name} (it has a driver or options)"


def _is_plain_mount(option: Option) -> bool:
    if option.name != "mount":
        return False
    fields = mount_fields(option)
    # With two names for the source, the engine and we might each take another.
    has_one_source = not {"source", "src"} <= fields.keys()
    return fields.keys() <= _MOUNT_FIELDS and has_one_source and fields.get("type") in ("bind", "volume")


def _named_volumes(settings: Settings) -> Iterator[tuple[str, str]]:
    volumes = [("terminal.docker_volumes", volume) for volume in settings.volumes]
    for option in settings.options:
        if option.name == "volume":
            volumes.append((_EXTRA, option.value))
        elif option.name == "mount" and (fields := mount_fields(option)).get("type") == "volume":
            volumes.append((_EXTRA, f"{fields.get('source') or fields.get('src', '')}:"))
    for setting, volume in volumes:
        source, colon, _ = volume.partition(":")
        if colon and source and not source.startswith(("/", ".")):
            yield setting, source


def _sockets(settings: Settings) -> list[Path]:
    """The engine's, and those on which any program of this machine listens now."""
    scope = settings.scope
    hosts = (scope.environ.get(name, "") for name in ("DOCKER_HOST", "CONTAINER_HOST"))
    paths = [host.removeprefix("unix://") for host in hosts if host.startswith("unix://")]
    paths += ["/var/run/docker.sock", "/run/docker.sock"]  # also in the virtual machine of Docker Desktop
    listening = [str(host_path(path, scope)) for path in _ENGINES]
    with suppress(OSError):
        lines = Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()
        listening += [line.split(maxsplit=7)[-1] for line in lines]
    paths += [path for path in dict.fromkeys(listening) if path.startswith("/") and os.path.exists(path)]
    return [Path(os.path.realpath(path)) for path in paths]
