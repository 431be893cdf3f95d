"""The `singularity` backend."""

import os
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from hermes_core.backends.engine.checks import Row, not_enforced, status, until_failure
from hermes_core.backends.singularity.client import Client
from hermes_core.backends.singularity.environment import SingularityEnvironment
from hermes_core.backends.singularity.image import Image
from hermes_core.backends.singularity.instance import NO_QUOTAS, Instance, stored_instances
from hermes_sdk import Capability, SandboxInfo, TerminalEnvironmentProvider


class SingularityProvider(TerminalEnvironmentProvider):
    name = "singularity"
    display_name = "Singularity"
    description = "An Apptainer or Singularity instance, which needs neither root nor a daemon."
    env_description = "a Singularity container"
    default_cwd = "~"
    is_remote = True
    is_container = True
    cache_path_base = "~/.hermes"
    capabilities = frozenset({Capability.PARALLEL, Capability.NO_NETWORK})
    strip_env_keys: frozenset[str] = frozenset()
    session_isolated_when_nonpersistent = True

    @property
    def skip_container_guards(self) -> bool:
        """Commands run as the host's user, and root can write to the host's /sys from inside."""
        return os.geteuid() != 0

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> SingularityEnvironment:
        # Not a copy: the core replaces a sandbox when a setting changes that its backend has read.
        config = ChainMap[str, Any](container_config or {}, self.scope.terminal)  # type: ignore[arg-type]
        chosen = self._image(image)
        instance = Instance(chosen.client, task_id)
        instance.open(chosen, config)
        return SingularityEnvironment(instance, chosen, config, cwd=cwd, timeout=timeout)

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        return status("needs_setup", lambda: Client(self.scope).program)

    def doctor_checks(self) -> list[Row]:
        def kept() -> str:
            image, terminal = self._image(), self.scope.terminal
            for instance in stored_instances(image.client) if terminal.get("container_persistent") else ():
                if instance.is_persistent:
                    instance.require_match(image, terminal)
            return "None differs from the settings."

        def limits() -> str:
            others = (
                "Whether CPU and memory limits hold shows when an instance starts (`hermes doctor --live`)."
            )
            disk = self.scope.terminal.get("container_disk")
            return f"{not_enforced('container_disk', disk, NO_QUOTAS)} {others}" if disk else others

        return until_failure(
            {
                "Container engine": lambda: Client(self.scope).program,
                "Container image": lambda: self._image().check(),
                "Kept containers": kept,
                "Container limits": limits,
            }
        )

    def setup_instructions(self) -> list[str]:
        return ["Install Apptainer or SingularityCE on a machine that allows user namespaces."]

    def get_setup_schema(self) -> dict[str, Any]:
        image = {
            "key": "TERMINAL_SINGULARITY_IMAGE",
            "prompt": "Image (a .sif file or docker://...)",
            "secret": False,
        }
        return super().get_setup_schema() | {"env_vars": [image]}

    def list_sandboxes(self) -> list[SandboxInfo]:
        client = Client(self.scope)
        running = client.running()
        return [
            SandboxInfo(
                found.task_id, "running" if found.name in running else "stopped", str(found.directory)
            )
            for found in stored_instances(client)
        ]

    def remove_sandbox(self, task_id: str) -> None:
        Instance(Client(self.scope), task_id).remove()

    def _image(self, name: str | None = None) -> Image:
        return Image(Client(self.scope), name or self.scope.terminal.get("singularity_image", ""))
