"""The options of `docker run`."""

from collections.abc import Collection, Iterator

from hermes_core.backends.docker.engine import Engine
from hermes_core.backends.docker.mounts import mount_options
from hermes_core.backends.docker.project import WORKSPACE
from hermes_core.backends.docker.settings import Settings

# What package managers need: to own and write any file, and to drop to a user of their own.
# KILL lets a timeout end such a process.
_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID")


def run_options(settings: Settings, *, without: Collection[str], engine: Engine) -> Iterator[str]:
    """`without` names the limits to leave out."""
    yield "--cap-drop=ALL"
    if not settings.docker_snap_compat:  # the snap's AppArmor profile lets nothing start with these two
        yield from ("--init", "--security-opt=no-new-privileges")
    if settings.user:
        # The image does not know this user, whose home would be the unwritable /.
        yield from (f"--user={settings.user}", "--env=HOME=/tmp")
        if engine.is_rootless_podman:
            yield "--userns=keep-id"
    if not settings.user or settings.user.startswith("0:"):
        yield from (f"--cap-add={name}" for name in _CAPABILITIES)
    if not settings.has_network and ("network", "none") not in settings.options:
        yield "--network=none"
    if not settings.persistent:
        yield "--rm"
    yield from mount_options(settings, engine)
    if settings.workspace and not settings.workdir:
        yield f"--workdir={WORKSPACE}"
    for key, options in _limits(settings).items():
        if key not in without and getattr(settings, key) not in (0, "", "0"):
            yield from options
    yield from map(str, settings.options)


def _limits(settings: Settings) -> dict[str, list[str]]:
    memory = f"{settings.container_memory:.0f}m"
    return {
        "container_cpu": [f"--cpus={settings.container_cpu:g}"],
        "container_memory": [f"--memory={memory}", f"--memory-swap={memory}"],
        "container_disk": [f"--storage-opt=size={settings.container_disk:.0f}m"],
        "docker_pids_limit": [f"--pids-limit={settings.docker_pids_limit}"],
        "docker_shm_size": [f"--shm-size={settings.docker_shm_size}"],
    }
