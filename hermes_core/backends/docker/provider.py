"""The `docker` backend."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_core.backends.builder import ImageBuilder
from hermes_core.backends.docker.building import build
from hermes_core.backends.docker.client import Client
from hermes_core.backends.docker.conflicts import refuse_conflicts
from hermes_core.backends.docker.container import (
    TASK_LABEL,
    Container,
    containers_of,
    pull_of,
    remove_container,
)
from hermes_core.backends.docker.environment import DockerEnvironment
from hermes_core.backends.docker.limits import unenforceable
from hermes_core.backends.docker.offline import refuse_ways_out
from hermes_core.backends.docker.project import WORKSPACE
from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.docker.snapshots import remove_image, save_container, source_of
from hermes_core.backends.engine.checks import Row, status, until_failure
from hermes_sdk import Capability, ConfigError, SandboxInfo, SnapshotInfo, TerminalEnvironmentProvider


class DockerProvider(TerminalEnvironmentProvider, ImageBuilder):
    name = "docker"
    display_name = "Docker"
    description = "A hardened container on Docker or podman."
    is_remote = True
    is_container = True
    cache_path_base = "~/.hermes"
    capabilities = frozenset({Capability.PARALLEL, Capability.SNAPSHOTS, Capability.NO_NETWORK})
    strip_env_keys: frozenset[str] = frozenset()
    session_isolated_when_nonpersistent = True
    _probed: Client | None = None

    @property
    def env_description(self) -> str:
        settings = Settings.of(self.scope)
        if self.scope.offline:  # the core then tells the model the rule
            return "a Docker container"
        with suppress(ConfigError):  # reported when a container is made
            if not settings.docker_network or ("network", "none") in settings.options:
                return "a Docker container with no network"
        return "a Docker container"

    @property
    def skip_container_guards(self) -> bool:
        return Settings.of(self.scope).isolated

    @property
    def default_cwd(self) -> str:
        settings = Settings.of(self.scope)
        with suppress(ConfigError):  # reported when a container is made
            if settings.workspace and not settings.workdir:
                return WORKSPACE
        return "."

    @property
    def mounted_directories(self) -> Mapping[str, str]:
        return Settings.of(self.scope).workspace_names

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> DockerEnvironment:
        return self._open(None, cwd, timeout, task_id, image, container_config)

    def create_from_snapshot(
        self,
        snapshot: SnapshotInfo,
        *,
        cwd: str,
        timeout: float,
        task_id: str,
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> DockerEnvironment:
        return self._open(snapshot, cwd, timeout, task_id, image, container_config)

    def create_snapshot(self, environment: DockerEnvironment, name: str) -> SnapshotInfo:
        return save_container(environment.container, name)

    def remove_snapshot(self, snapshot: SnapshotInfo) -> None:
        remove_image(Client(self.scope), snapshot)

    def build_image(self, context: Path, dockerfile: Path, name: str, *, use_cache: bool) -> None:
        build(Client(self.scope), Settings.of(self.scope), context, dockerfile, name, use_cache)

    def is_available(self) -> bool:
        return status("needs_setup", lambda: Client(self.scope).name)[0] == "ready"

    def probe(self) -> tuple[str, str]:
        failure = "unavailable" if self.is_available() else "needs_setup"

        def version() -> str:
            client = self._probed = Client(self.scope)
            # A container that is kept is mostly resumed, which needs no `info`.
            return client.version() if Settings.of(self.scope).persistent else client.version_from_info()

        return status(failure, version)

    def doctor_checks(self) -> list[Row]:
        settings = Settings.of(self.scope)

        def options() -> str:
            refuse_conflicts(settings, self.scope.pinned)
            refuse_ways_out(Client(self.scope), settings)
            return "The container is isolated." if settings.isolated else "The container can reach the host."

        def image() -> str:
            pull = pull_of(Client(self.scope), settings)
            return pull.try_out() if pull else settings.docker_image

        def kept() -> str:
            client = Client(self.scope)
            for found in containers_of(client) if settings.persistent else ():
                container = Container(client, settings, found["Config"]["Labels"][TASK_LABEL])
                if container.name == found["Name"].removeprefix("/"):
                    container.require_match(found)
            return "None differs from the settings."

        def settings_accepted() -> str:
            Container(Client(self.scope), settings, "trial").try_out()
            return "The engine accepts them."

        def limits() -> str:
            return (
                " ".join(unenforceable(settings, Client(self.scope).info()).values()) or "All are enforced."
            )

        return until_failure(
            {
                "Container engine": lambda: Client(self.scope).version(),
                "Container options": options,
                "Kept containers": kept,
                "Container image": image,
                "Container settings": settings_accepted,
                "Container limits": limits,
            }
        )

    def setup_instructions(self) -> list[str]:
        return ["Install Docker or podman, and check that `docker run` works for your user."]

    def get_setup_schema(self) -> dict[str, Any]:
        image = {"key": "TERMINAL_DOCKER_IMAGE", "prompt": "Image", "secret": False}
        return super().get_setup_schema() | {"env_vars": [image]}

    def list_sandboxes(self) -> list[SandboxInfo]:
        sandboxes = {}
        # A sandbox has one container for each project that was mounted. A running one speaks for it.
        for found in sorted(containers_of(Client(self.scope)), key=lambda found: found["State"]["Running"]):
            task_id = found["Config"]["Labels"][TASK_LABEL]
            state = "running" if found["State"]["Running"] else "stopped"
            sandboxes[task_id] = SandboxInfo(task_id, state, found["Config"]["Image"])
        return list(sandboxes.values())

    def remove_sandbox(self, task_id: str) -> None:
        client = Client(self.scope)
        for found in containers_of(client, task_id):
            remove_container(client, found["Id"])

    def _open(
        self,
        snapshot: SnapshotInfo | None,
        cwd: str,
        timeout: float,
        task_id: str,
        image: str | None,
        config: Mapping[str, Any] | None,
    ) -> DockerEnvironment:
        settings = Settings.of(self.scope, config or {}, {"docker_image": image} if image else {})
        refuse_conflicts(settings, self.scope.pinned)
        probed, self._probed = self._probed, None
        client = probed if probed and probed.scope is self.scope else Client(self.scope)
        refuse_ways_out(client, settings)
        source = source_of(client, snapshot, settings.docker_image) if snapshot else None
        container = Container(client, settings, task_id, source)
        container.open()
        try:
            return DockerEnvironment(container, cwd=cwd, timeout=timeout)
        except BaseException:
            if container.is_new:
                remove_container(client, container.id)
            raise
