"""Which of the configured limits an engine can enforce."""

from collections.abc import Mapping
from typing import Any

from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.engine.checks import not_enforced

NO_QUOTAS = "the engine's storage has no size quotas"
# For each limit: its control group, and the field of `docker info` that says it is usable.
_CONTROLLERS = {
    "container_cpu": ("cpu", "CpuCfsQuota"),
    "container_memory": ("memory", "MemoryLimit"),
    "docker_pids_limit": ("pids", "PidsLimit"),
}


def unenforceable(settings: Settings, info: Mapping[str, Any]) -> dict[str, str]:
    """A sentence for each limit that is set and that this engine would ignore or refuse."""
    if "host" in info:  # podman
        controllers = info["host"].get("cgroupControllers") or ()
        driver, details = info["store"]["graphDriverName"], info["store"].get("graphStatus")
    else:
        controllers = [name for name, field in _CONTROLLERS.values() if info.get(field)]
        driver, details = info.get("Driver"), info.get("DriverStatus")
    reasons = {
        key: f"the engine has no {name} control group"
        for key, (name, _) in _CONTROLLERS.items()
        if name not in controllers
    }
    on_xfs = dict(details or ()).get("Backing Filesystem") == "xfs"
    if not on_xfs and driver not in {"btrfs", "devicemapper", "zfs"}:
        reasons["container_disk"] = NO_QUOTAS
    return {
        key: not_enforced(key, value, reason)
        for key, reason in reasons.items()
        if (value := getattr(settings, key))
    }
