"""The `terminal` settings that describe a container."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hermes_core.backends.docker.exposure import reaches_host
from hermes_core.backends.docker.options import Option, parse_options
from hermes_core.backends.docker.project import WORKSPACE, is_standard, named_project
from hermes_core.backends.docker.references import expand_volume
from hermes_core.backends.engine.paths import host_path
from hermes_core.backends.engine.recipe import digest
from hermes_sdk import ConfigError, ProviderScope

LIMITS = ("container_cpu", "container_memory", "container_disk", "docker_pids_limit", "docker_shm_size")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The core resolves every key. These defaults serve a provider that is used without it."""

    scope: ProviderScope
    cwd: str = ""
    docker_image: str = ""
    docker_env: Mapping[str, Any] = field(default_factory=dict)
    docker_forward_env: Sequence[str] = ()
    docker_volumes: Sequence[str] = ()
    docker_extra_args: Sequence[str] = ()
    docker_mount_cwd_to_workspace: bool = False
    docker_run_as_host_user: bool = False
    docker_network: bool = True
    docker_persist_across_processes: bool = True
    docker_snap_compat: bool = False
    docker_shm_size: str = ""
    docker_pids_limit: int = 0
    container_cpu: float = 0
    container_memory: int = 0
    container_disk: int = 0
    container_persistent: bool = False

    @classmethod
    def of(cls, scope: ProviderScope, *overrides: Mapping[str, Any]) -> Self:
        # Key by key: the core replaces a sandbox when a setting changes that its backend has read.
        layers = scope.terminal, *overrides
        return cls(
            scope=scope,
            **{key.name: layer[key.name] for layer in layers for key in fields(cls) if key.name in layer},
        )

    @property
    def persistent(self) -> bool:
        return self.container_persistent and self.docker_persist_across_processes

    @property
    def has_network(self) -> bool:
        return self.docker_network and not self.scope.offline

    @property
    def options(self) -> tuple[Option, ...]:
        return parse_options(self.docker_extra_args)

    @property
    def workdir(self) -> str:
        """The directory that an extra argument names."""
        return dict(self.options).get("workdir", "")

    @cached_property
    def workspace(self) -> Path | None:
        """The host directory that is mounted at /workspace."""
        return (
            self._project or self.scope.launch_dir.absolute() if self.docker_mount_cwd_to_workspace else None
        )

    @property
    def workspace_names(self) -> dict[str, str]:
        """The paths of the host that stand for /workspace."""
        if not self.workspace or is_standard(self.workspace, self.scope):
            return {}
        names = [self.cwd] if self._project else []
        if self._project or not self.workspace.is_relative_to(WORKSPACE):
            names.append(str(self.workspace))
        return dict.fromkeys(names, WORKSPACE)

    @cached_property
    def _project(self) -> Path | None:
        return named_project(self.cwd, self.scope, self.docker_volumes)

    @property
    def volumes(self) -> list[str]:
        """`docker_volumes`, with variables, ~ and relative sources resolved, as a shell would have."""
        return [self._absolute(expand_volume(volume, self.scope)) for volume in self.docker_volumes]

    @property
    def unexpanded_volumes(self) -> list[str]:
        """As version 0.1.0 mounted them."""
        return list(map(self._absolute, self.docker_volumes))

    def _absolute(self, volume: str) -> str:
        source, colon, rest = volume.partition(":")
        is_path = colon and (source.startswith(("~", ".")) or "/" in source)
        return f"{host_path(source, self.scope)}:{rest}" if is_path else volume

    @property
    def user(self) -> str | None:
        return f"{os.getuid()}:{os.getgid()}" if self.docker_run_as_host_user else None

    @property
    def forwarded(self) -> dict[str, str]:
        values = {name: self.scope.secret(name) for name in self.docker_forward_env}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def written(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.docker_env.items() if value is not None}

    @property
    def isolated(self) -> bool:
        try:
            options = [*self.options, *(Option("volume", volume) for volume in self.docker_volumes)]
        except ConfigError:  # reported when a container is made
            return False
        return not self.workspace and not any(map(reaches_host, options))

    @property
    def recipe(self) -> dict[str, Any]:
        """What is fixed once the container exists. Extra arguments may hold a secret, hence the digest."""
        return {
            **{
                key: getattr(self, key)
                for key in ("docker_image", "docker_network", "docker_snap_compat", *LIMITS)
            },
            "docker_volumes": self.volumes,
            "docker_mount_cwd_to_workspace": str(self.workspace) if self.workspace else False,
            "docker_run_as_host_user": self.user or False,
            "docker_extra_args": f"digest {digest(*self.options)}" if self.options else [],
        }
