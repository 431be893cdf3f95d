"""A shell in an instance, over one `apptainer exec`."""

from collections.abc import Mapping
from typing import Any

from hermes_core.backends.singularity.image import Image
from hermes_core.backends.singularity.instance import Instance
from hermes_sdk import BackendError, SandboxGone, Stream, StreamEnvironment


class SingularityEnvironment(StreamEnvironment):
    def __init__(
        self, instance: Instance, image: Image, config: Mapping[str, Any], *, cwd: str, timeout: float
    ) -> None:
        super().__init__(cwd=cwd, timeout=timeout, scope=instance.client.scope)
        self.instance = instance
        self.image = image
        self.config = config
        self._reconnecting = False

    def start(self, argv: list[str]) -> Stream:
        instance = self.instance
        if self._reconnecting:
            if not instance.exists:
                raise self._gone()
            instance.open(self.image, self.config)  # its files outlive a stopped instance
        self._reconnecting = True
        # --containall does not cover a later exec, which would bring in the host's variables.
        options = ("--userns", "--cleanenv", "--pwd=/")
        return self.spawn([instance.client.program, "exec", *options, f"instance://{instance.name}", *argv])

    def diagnose(self, stderr: str) -> BackendError | None:
        return None if self.instance.exists else self._gone()

    def teardown(self) -> None:
        if self.config.get("container_persistent"):
            self.instance.stop()
        else:
            self.instance.remove()

    def _gone(self) -> SandboxGone:
        return SandboxGone(f"The sandbox {self.instance.task_id} was removed.")
