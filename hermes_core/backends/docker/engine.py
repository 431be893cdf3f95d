"""The ways in which one engine differs from another, as its `info` tells them."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Engine(NamedTuple):
    is_podman: bool = False
    is_rootless_podman: bool = False
    is_local: bool = False
    """Known to see this machine's files. Docker does not say."""
    has_selinux: bool = False

    @classmethod
    def of(cls, info: Mapping[str, Any]) -> "Engine":
        if host := info.get("host"):
            security = host.get("security", {})
            return cls(
                is_podman=True,
                is_rootless_podman=bool(security.get("rootless")),
                is_local=not host.get("serviceIsRemote"),
                has_selinux=bool(security.get("selinuxEnabled")),
            )
        return cls(has_selinux="name=selinux" in (info.get("SecurityOptions") or ()))
