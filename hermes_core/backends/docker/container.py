"""The life of one container: made or resumed, then stopped or removed."""

import json
import re
import time
from typing import Any

from hermes_core.backends.docker.arguments import run_options
from hermes_core.backends.docker.client import Client
from hermes_core.backends.docker.conflicts import replaced_limits
from hermes_core.backends.docker.limits import NO_QUOTAS, unenforceable
from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.engine.checks import not_enforced
from hermes_core.backends.engine.pull import Pull
from hermes_core.backends.engine.recipe import digest, dump_recipe, require_same_recipe
from hermes_sdk import BackendError, BackendUnavailable, ConfigError
from hermes_sdk.host import pause

PROFILE_LABEL = "hermes-terminal.profile"
TASK_LABEL = "hermes-terminal.task"
RECIPE_LABEL = "hermes-terminal.recipe"


def profile_of(client: Client) -> str:
    """Keeps apart the containers of the profiles and users that share an engine."""
    return digest(client.scope.home.resolve())


def containers_of(client: Client, task_id: str | None = None) -> list[dict[str, Any]]:
    """This profile's containers, as `inspect` describes them."""
    filters = [f"--filter=label={PROFILE_LABEL}={profile_of(client)}"]
    if task_id is not None:
        filters.append(f"--filter=label={TASK_LABEL}={task_id}")
    ids = client.call("ps", "--all", "--quiet", *filters).split()
    # One may go meanwhile, which fails the call although the others are described.
    return list(json.loads(client.attempt("container", "inspect", *ids).stdout or "[]")) if ids else []


def remove_container(client: Client, container_id: str) -> None:
    # podman would wait ten seconds for a container that is still running.
    client.attempt("kill", container_id)
    done = client.attempt("rm", "--force", "--volumes", container_id)
    if done.returncode and not re.search(r"no such container|already in progress", done.stderr, re.I):
        raise client.failure("rm", done)


def pull_of(client: Client, settings: Settings) -> Pull | None:
    """The download that the image needs, if the engine does not have it."""
    image = settings.docker_image
    if not image:
        raise ConfigError("No image is set.", hint="Run `hermes config set terminal.docker_image IMAGE`.")
    if client.inspect("image", image):
        return None
    if ("pull", "never") in settings.options:
        raise BackendUnavailable(
            f"The image {image} is missing, and terminal.docker_extra_args forbids pulling it.",
            hint=f"Build it, or run `{client.name} pull {image}`.",
        )
    platform = [str(option) for option in settings.options if option.name == "platform"]
    argv = [client.program, "pull", *platform, "--", image]
    return Pull(image, argv, client.scope, setting="terminal.docker_image", login=f"{client.name} login")


class Container:
    def __init__(self, client: Client, settings: Settings, task_id: str) -> None:
        self.client = client
        self.settings = settings
        self.task_id = task_id
        # Each mounted project gets a container of its own, as does a sandbox that is not kept.
        variant = digest(profile_of(client), task_id, settings.workspace, settings.persistent)
        self.name = f"hermes-{re.sub(r'[^A-Za-z0-9]+', '-', task_id.removeprefix('hermes-'))[:60]}-{variant}"
        self.id = ""

    def open(self) -> None:
        deadline = time.monotonic() + 60
        while not self._resume() and not self._create():
            # Another process is making or removing a container of this name.
            if time.monotonic() > deadline:
                raise BackendError(
                    f"The container {self.name} can be neither started nor replaced.",
                    hint=f"Look at it with `{self.client.name} inspect {self.name}`.",
                )
            pause(0.2)

    def close(self) -> None:
        if self.settings.persistent:
            self.client.call_if_present("stop", "-t", "2", self.id)
        else:
            remove_container(self.client, self.id)

    def state(self) -> str | None:
        """The engine's word for it, or None once the container is gone or going."""
        found = self.client.inspect("container", self.id)
        return self._state_of(found) if found else None

    def wake(self, state: str) -> None:
        if state != "running":
            self.client.call("unpause" if state == "paused" else "start", self.id)

    def require_match(self, found: dict[str, Any]) -> None:
        labels = found["Config"]["Labels"] or {}
        require_same_recipe(self.task_id, labels.get(RECIPE_LABEL, ""), self.settings.recipe)

    def _state_of(self, found: dict[str, Any]) -> str | None:
        state = str(found["State"]["Status"])
        ended = (
            {"dead", "removing"} if self.settings.persistent else {"dead", "removing", "exited", "stopped"}
        )
        return None if state in ended else state

    def _resume(self) -> bool:
        found = self.client.inspect("container", self.name)
        if not found:
            return False
        if not (state := self._state_of(found)):
            remove_container(self.client, found["Id"])
            return False
        self.require_match(found)
        image = self.client.inspect("image", self.settings.docker_image)
        if image and image["Id"] != found["Image"]:
            self.client.scope.notify(
                f"The sandbox {self.task_id} still runs an earlier build of {self.settings.docker_image}. "
                f"`hermes sandboxes remove {self.task_id}` deletes it and its files, to use the new one."
            )
        self.id = found["Id"]
        self.wake(state)
        return True

    def _create(self) -> bool:
        client, settings = self.client, self.settings
        if pull := pull_of(client, settings):
            pull.run(client.scope.notify)
        info = client.info()
        omitted = unenforceable(settings, info) | {
            key: f"terminal.{key} is not used: terminal.docker_extra_args has {option}."
            for key, option in replaced_limits(settings).items()
        }
        rootless_podman = info.get("host", {}).get("security", {}).get("rootless", False)
        done = client.attempt(*self._create_arguments(omitted, rootless_podman))
        # Only trying shows whether a file system that could have quotas is mounted with them.
        if done.returncode and "container_disk" not in omitted and re.search("quota", done.stderr, re.I):
            omitted["container_disk"] = not_enforced("container_disk", settings.container_disk, NO_QUOTAS)
            done = client.attempt(*self._create_arguments(omitted, rootless_podman))
        if done.returncode and "already in use" in done.stderr:
            return False
        if done.returncode:
            raise client.failure("create", done)
        self.id = done.stdout.split()[-1]
        for text in (*omitted.values(), *filter(None, done.stderr.splitlines())):
            client.scope.notify(text)
        self._start_or_discard()
        return True

    def _create_arguments(self, omitted: dict[str, str], rootless_podman: bool) -> list[str]:
        return [
            "create",
            *run_options(self.settings, without=omitted, rootless_podman=rootless_podman),
            f"--name={self.name}",
            f"--label={PROFILE_LABEL}={profile_of(self.client)}",
            f"--label={TASK_LABEL}={self.task_id}",
            f"--label={RECIPE_LABEL}={dump_recipe(self.settings.recipe)}",
            "--entrypoint=sleep",
            *("--", self.settings.docker_image, "2147483647"),
        ]

    def _start_or_discard(self) -> None:
        """A container that never ran holds nothing, and would stand in the way of corrected settings."""
        try:
            self.client.call("start", self.id)
        except BaseException:
            remove_container(self.client, self.id)
            raise
