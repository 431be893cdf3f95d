"""Names the setting behind a container that cannot be made or started."""

import os
import re
from subprocess import CompletedProcess

from hermes_core.backends.docker.client import Client, reason
from hermes_core.backends.docker.conflicts import replaced_limits
from hermes_core.backends.docker.engine import Engine
from hermes_core.backends.docker.settings import Settings
from hermes_sdk import BackendError, ConfigError

# The engines accept these limits, and then fail to start the container or its shell.
_LEAST = {"container_cpu": 0.01, "container_memory": 6, "docker_pids_limit": 6}
_BUILT_IN_NETWORKS = r"none|host|bridge|default|private|(slirp4netns|pasta).*|.*[:=].*"
# The first match in the engine's words wins.
_CAUSES = {
    r"unknown (shorthand )?flag": "docker_extra_args",
    r"\bshm[- ]?size": "docker_shm_size",
    r"\bsleep\b|exec format|passwd file|unable to find (user|group)|reference format": "docker_image",
    r"\b(nano)?cpus?\b": "container_cpu",
    r"\bmemory (limit|swap)|--memory": "container_memory",
    r"storage-opt|quota": "container_disk",
    r"volume|mount|invalid (mode|spec|option type|container path)": "docker_volumes",
}


def refuse_what_cannot_start(client: Client, settings: Settings, engine: Engine) -> None:
    """What `create` lets through, although `start` is sure to fail."""
    for key, least in _LEAST.items():
        if 0 < (value := getattr(settings, key)) < least and key not in replaced_limits(settings):
            raise ConfigError(
                f"terminal.{key} is {value:g}, which is too little for a shell.",
                hint="Raise it, or set it to 0 for no limit.",
            )
    for option in settings.options:
        name, value = option
        problem = ""
        if name == "network" and not re.fullmatch(_BUILT_IN_NETWORKS, value):
            if client.attempt("network", "inspect", "--", value).returncode:
                problem = "the engine has no such network"
        elif name == "device" and engine.is_local and value.startswith("/"):
            if not os.path.exists(value.partition(":")[0]):
                problem = "there is no such device"
        elif name == "env" and re.match(r"PATH=.*\$\{?PATH\b", value):
            problem = "$PATH is expanded only in terminal.docker_env"
        if problem:
            raise ConfigError(
                f"terminal.docker_extra_args has {option}, but {problem}.", hint="Correct it, or remove it."
            )


def refusal(client: Client, settings: Settings, verb: str, done: CompletedProcess[str]) -> BackendError:
    words = reason(done)
    # A path may have any word in it.
    plain = re.sub(r"/[^\s:\"']*", "", words)
    cause = next((key for pattern, key in _CAUSES.items() if re.search(pattern, plain, re.I)), "")
    keys = [cause] if cause and getattr(settings, cause) else []
    if cause == "docker_volumes" and settings.workspace:
        keys.append("docker_mount_cwd_to_workspace")
    if settings.options:  # which can set anything
        keys.append("docker_extra_args")
    named = " and ".join(f"terminal.{key}" for key in dict.fromkeys(keys or ["docker_image"]))
    return BackendError(f"`{client.name} {verb}` failed: {words}", hint=f"Check {named}.")
