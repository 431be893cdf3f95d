"""One sandbox: a directory with its overlay and home, and the instance that runs on it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from hermes_core.backends.engine.checks import is_chosen, not_enforced
from hermes_core.backends.engine.recipe import digest, dump_recipe, require_same_recipe
from hermes_core.backends.singularity.client import Client, reason
from hermes_core.backends.singularity.image import Image
from hermes_core.backends.singularity.storage import locked, state_root
from hermes_sdk.host import remove_tree

NO_QUOTAS = "an overlay directory has no size limit"
_PREFIX = "task-"


def stored_instances(client: Client) -> list["Instance"]:
    directories = sorted((state_root(client.scope) / "sandboxes").glob(f"{_PREFIX}*"))
    return [Instance(client, unquote(path.name.removeprefix(_PREFIX))) for path in directories]


def _limits(config: Mapping[str, Any]) -> dict[str, float]:
    return {key: config.get(key, 0) for key in ("container_cpu", "container_memory")}


class Instance:
    def __init__(self, client: Client, task_id: str) -> None:
        self.client = client
        self.task_id = task_id
        self.directory = state_root(client.scope) / "sandboxes" / (_PREFIX + quote(task_id, safe=""))
        # All of a user's profiles share one list of instances.
        self.name = f"hermes-{digest(self.directory)}"
        self._record = self.directory / "recipe.json"

    @property
    def is_persistent(self) -> bool:
        return (self.directory / "persistent").exists()

    @property
    def exists(self) -> bool:
        return self.directory.is_dir()

    @property
    def is_running(self) -> bool:
        return self.name in self.client.running()

    def open(self, image: Image, config: Mapping[str, Any]) -> None:
        with self._lock():
            self.require_match(image, config)
            network = {"network": "none"} if self.client.scope.offline else {}
            if self.is_running:
                if network:
                    stored = self._record.read_text(errors="replace") if self._record.exists() else ""
                    require_same_recipe(self.task_id, stored, network)
                return
            is_new = not self.exists
            try:
                self._start(image.fetch(), _limits(config))
            except BaseException:
                if is_new:
                    self._remove()
                raise
            self._record.write_text(
                dump_recipe({"singularity_image": image.name, **_limits(config), **network})
            )
            if config.get("container_persistent"):
                (self.directory / "persistent").touch()
        self._report("container_disk", config.get("container_disk") or 0, NO_QUOTAS)

    def require_match(self, image: Image, config: Mapping[str, Any]) -> None:
        """An overlay belongs to its image for good. Limits are set anew at each start."""
        if self._record.exists():
            fixed = {"singularity_image": image.name, **(_limits(config) if self.is_running else {})}
            require_same_recipe(self.task_id, self._record.read_text(errors="replace"), fixed)

    def stop(self) -> None:
        with self._lock():
            self.client.stop(self.name)

    def remove(self) -> None:
        with self._lock():
            self._remove()

    def _report(self, key: str, value: float, why: str) -> None:
        if is_chosen(key, value, self.client.scope):
            self.client.scope.notify(not_enforced(key, value, why))

    def _lock(self) -> AbstractContextManager[None]:
        # A fixed set of files: one for each sandbox would pile up, and removing a lock is a race.
        return locked(self.directory.parent.with_name("locks") / self.name[-1])

    def _remove(self) -> None:
        self.client.stop(self.name)
        remove_tree(self.directory)

    def _start(self, image: Path, limits: Mapping[str, float]) -> None:
        for part in ("overlay", "home", "work"):
            (self.directory / part).mkdir(parents=True, exist_ok=True)
        start = [
            *("instance", "start", "--userns", "--containall", "--no-mount=hostfs,bind-paths,cwd"),
            "--bind=/etc/hosts:/etc/hosts:ro",
            *(("--net", "--network=none") if self.client.scope.offline else ()),
            f"--overlay={self.directory / 'overlay'}",
            f"--home={self.directory / 'home'}:/home/hermes",
            f"--workdir={self.directory / 'work'}",  # or /tmp would be a small RAM disk
        ]
        spelling = {"container_cpu": "--cpus={:g}", "container_memory": "--memory={:.0f}m"}
        wanted = {key: value for key, value in limits.items() if value}
        options = [spelling[key].format(value) for key, value in wanted.items()]
        done = self.client.attempt(*start, *options, str(image), self.name)
        if done.returncode and wanted and any(word in reason(done) for word in ("cgroup", "unknown flag")):
            for key, value in wanted.items():
                self._report(key, value, reason(done).rstrip("."))
            done = self.client.attempt(*start, str(image), self.name)
        if done.returncode:
            raise self.client.failure(f"start {image}", done)
