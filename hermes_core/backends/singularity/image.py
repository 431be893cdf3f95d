"""`singularity_image`: a file, a directory, or an address that is pulled once and kept."""

import tempfile
from pathlib import Path

from hermes_core.backends.engine.paths import host_path
from hermes_core.backends.engine.pull import Pull
from hermes_core.backends.engine.recipe import digest
from hermes_core.backends.singularity.client import Client
from hermes_core.backends.singularity.storage import locked, state_root
from hermes_sdk import BackendUnavailable

_SCHEMES = ("docker:", "docker-archive:", "docker-daemon:", "oci:", "oci-archive:")


class Image:
    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.is_address = "://" in name or name.startswith(_SCHEMES)
        if self.is_address:
            self.name = name
            self.path = state_root(client.scope) / "images" / f"{digest(name)}.sif"
        else:
            self.path = host_path(name, client.scope)
            self.name = str(self.path)
            if not name or not self.path.exists():
                raise BackendUnavailable(
                    f"The image {self.path} does not exist." if name else "No image is set.",
                    hint="Set terminal.singularity_image to a .sif file, or to a docker:// address.",
                )

    def fetch(self) -> Path:
        if self.is_address:
            with locked(self.path.with_suffix(".lock")), self._scratch() as scratch:
                if not self.path.exists():
                    self._pull(scratch).run(self.client.scope.notify)
                    Path(scratch, "image.sif").replace(self.path)
        return self.path

    def check(self) -> str:
        if self.path.exists():
            return self.name
        with self._scratch() as scratch:
            return self._pull(scratch).try_out()

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        """An interrupted download must not pass for the image."""
        self.path.parent.mkdir(exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self.path.parent)

    def _pull(self, scratch: str) -> Pull:
        client = self.client
        argv = [client.program, "pull", "--", f"{scratch}/image.sif", self.name]
        login = f"{client.name} registry login"
        return Pull(self.name, argv, client.scope, setting="terminal.singularity_image", login=login)
