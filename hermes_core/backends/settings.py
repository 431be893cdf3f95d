"""The settings of built-in backends that the core has to pass on or filter, so that it need not name them."""

from collections.abc import Collection, Mapping
from typing import Any

FORWARDING = ("docker_forward_env",)
"""Settings of `terminal` that list variables of the host for a backend to hand to its sandbox."""
ASSIGNING = ("docker_env",)
"""Those that map names to values."""
MOUNTING = frozenset({"docker_volumes"})
"""Those that list directories which outlive a sandbox."""
NETWORK_SWITCHES = {"docker": "terminal.docker_network"}
"""A backend's own setting that turns its network off."""
OWNERS = {
    "docker": "docker",
    "singularity": "singularity",
    "modal": "modal",
    "daytona": "daytona",
    "vercel": "vercel_sandbox",
    "ssh": "ssh",
}
"""The first word of a setting of `terminal`, and the only backend that is sure to obey it."""


_CONTAINER_KEYS = """
    container_cpu container_memory container_disk container_persistent modal_mode vercel_runtime vercel_image
    docker_volumes docker_mount_cwd_to_workspace docker_forward_env docker_env docker_run_as_host_user
    docker_extra_args docker_shm_size docker_network docker_persist_across_processes docker_snap_compat
"""


def container_config(terminal: Mapping[str, Any], pinned: Collection[str]) -> dict[str, Any]:
    """As Hermes Agent passes it. The last three are no settings of ours."""
    return {key: terminal[key] for key in _CONTAINER_KEYS.split()} | {
        "docker_orphan_reaper": True,
        "docker_shared_container_key": "",
        "docker_image_pinned": "terminal.docker_image" in pinned,
    }
