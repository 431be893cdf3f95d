"""The life of one container: made or resumed, then stopped or removed."""

import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from subprocess import CompletedProcess
from typing import Any, NamedTuple

from hermes_core.backends.docker.arguments import run_options
from hermes_core.backends.docker.client import Client, is_absent
from hermes_core.backends.docker.conflicts import replaced_limits
from hermes_core.backends.docker.engine import Engine
from hermes_core.backends.docker.limits import NO_QUOTAS, unenforceable
from hermes_core.backends.docker.mounts import hidden_places, mount_notices, refuse_mounts
from hermes_core.backends.docker.offline import require_no_network
from hermes_core.backends.docker.project import WORKSPACE
from hermes_core.backends.docker.refusals import refusal, refuse_what_cannot_start
from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.engine.checks import is_chosen, not_enforced
from hermes_core.backends.engine.pull import Pull
from hermes_core.backends.engine.recipe import digest, dump_recipe, require_same_recipe
from hermes_sdk import BackendError, BackendUnavailable, ConfigError
from hermes_sdk.host import pause

PROFILE_LABEL = "hermes-terminal.profile"
TASK_LABEL = "hermes-terminal.task"
RECIPE_LABEL = "hermes-terminal.recipe"
HIDDEN_LABEL = "hermes-terminal.hidden"
"""The places where a profile is covered. The containers of version 0.1.0 lack it."""
TRIAL_LABEL = "hermes-terminal.trial"
OWN_LABELS = (PROFILE_LABEL, TASK_LABEL, RECIPE_LABEL, HIDDEN_LABEL)


class Source(NamedTuple):
    """The image that a container is made from, and options that come before those of the settings."""

    image: str
    options: Sequence[str] = ()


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


def remove_container(client: Client, container_id: str, engine: Engine | None = None) -> None:
    if not engine or engine.is_podman:  # it would wait ten seconds for a container that is still running
        client.attempt("kill", container_id)
    done = client.attempt("rm", "--force", "--volumes", container_id)
    if done.returncode and not re.search(r"no such container|already in progress", done.stderr, re.I):
        raise client.failure("rm", done)


def pull_of(client: Client, settings: Settings) -> Pull | None:
    """The download that the image needs, if the engine does not have it."""
    image = settings.docker_image
    if not image:
        raise ConfigError("No image is set.", hint="Run `hermes config set terminal.docker_image IMAGE`.")
    found = client.attempt("image", "inspect", "--", image)
    if not found.returncode:
        return None
    if not is_absent(found):
        raise refusal(client, settings, "image inspect", found)
    if ("pull", "never") in settings.options:
        raise BackendUnavailable(
            f"The image {image} is missing, and terminal.docker_extra_args forbids pulling it.",
            hint=f"Build it, or run `{client.name} pull {image}`.",
        )
    platform = [str(option) for option in settings.options if option.name == "platform"]

    def pull(name: str, if_short: Pull | None = None) -> Pull:
        argv = [client.program, "pull", *platform, "--", name]
        return Pull(name, argv, client.scope, "terminal.docker_image", f"{client.name} login", if_short)

    # Docker takes a name without a registry for one on Docker Hub. podman may refuse to guess.
    return pull(image, pull(f"docker.io/{image}"))


class Container:
    def __init__(
        self, client: Client, settings: Settings, task_id: str, snapshot: Source | None = None
    ) -> None:
        self.snapshot = snapshot
        self.client = client
        self.settings = settings
        self.task_id = task_id
        # Each mounted project gets a container of its own, as does a sandbox that is not kept.
        variant = digest(profile_of(client), task_id, settings.workspace, settings.persistent)
        self.name = f"hermes-{re.sub(r'[^A-Za-z0-9]+', '-', task_id.removeprefix('hermes-'))[:60]}-{variant}"
        self.id = ""
        self.is_new = False
        self.start = "/"
        """The directory in which commands start."""
        self.notices: list[str] = []
        self._engine: Engine | None = None

    def open(self) -> None:
        if not self.settings.persistent and self._create_at_once():
            return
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
            remove_container(self.client, self.id, self._engine)

    def state(self) -> str | None:
        """The engine's word for it, or None once the container is gone or going."""
        found = self.client.inspect("container", self.id)
        return self._state_of(found) if found else None

    def wake(self, state: str) -> None:
        if state != "running":
            self.client.call("unpause" if state == "paused" else "start", self.id)

    def variables(self) -> dict[str, str]:
        """Those that a process starts with. `inspect` would lack the ones that the engine adds, like HOME."""
        listed = self.client.call("exec", self.id, "sh", "-c", "cat /proc/$$/environ")
        return {name: value for name, _, value in (item.partition("=") for item in listed.split("\0"))}

    def require_match(self, found: dict[str, Any]) -> None:
        labels, settings = found["Config"]["Labels"] or {}, self.settings
        stored, recipe = labels.get(RECIPE_LABEL, ""), settings.recipe
        unexpanded = recipe | {"docker_volumes": settings.unexpanded_volumes}
        if unexpanded != recipe and stored == dump_recipe(unexpanded):
            self._outdated("has the mounts of terminal.docker_volumes with their variables unexpanded")
        else:
            require_same_recipe(self.task_id, stored, recipe)

    def try_out(self) -> None:
        """Fails as making the container would. The one that it makes never starts, and is removed."""
        client, label = self.client, f"{TRIAL_LABEL}={profile_of(self.client)}"
        # The engine would write the trial's ID to that file, and then refuse the real container.
        options = [str(option) for option in self.settings.options if option.name != "cidfile"]
        trial = Container(client, replace(self.settings, docker_extra_args=options), self.task_id)
        name = f"hermes-trial-{os.urandom(6).hex()}"
        done, *_ = trial._ask_engine(f"--name={name}", f"--label={label}", "--pull=never")
        # By the label, which also finds one that an interrupted check has left.
        if trials := client.call("ps", "--all", "--quiet", f"--filter=label={label}").split():
            client.attempt("rm", "--force", "--volumes", *trials)
        if done.returncode and not is_absent(done):
            raise refusal(client, self.settings, "create", done)

    def _outdated(self, how: str) -> None:
        self.notices.append(
            f"The kept sandbox {self.task_id} {how}. "
            f"`hermes sandboxes remove {self.task_id}` deletes it and its files, to make a new one."
        )

    def _adopt(self, found: dict[str, Any]) -> None:
        if self.settings.scope.offline:
            require_no_network(found)
        self.id, config = found["Id"], found["Config"]
        hidden = config["Labels"].get(HIDDEN_LABEL)
        if hidden is None:
            self.start = WORKSPACE if self.settings.workspace else "~"
        else:
            self.start = config.get("WorkingDir") or "/"
        for place in hidden_places(self.settings):
            if place not in json.loads(hidden or "[]"):
                self._outdated(f"lets commands read your profile and its credentials at {place}")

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
        if image and image["Id"] != found["Image"] and not self.snapshot:
            self.client.scope.notify(
                f"The sandbox {self.task_id} still runs an earlier build of {self.settings.docker_image}. "
                f"`hermes sandboxes remove {self.task_id}` deletes it and its files, to use the new one."
            )
        self._adopt(found)
        self.wake(state)
        return True

    def _create_at_once(self) -> bool:
        """Mostly the name is free and the image is there, so neither is looked up. `open` explains a no."""
        # The user's policy for pulls must hold, and podman may have one in its own settings.
        if "pull" in dict(self.settings.options) or Engine.of(self.client.info()).is_podman:
            return False
        try:
            done, warnings, notices = self._ask_engine(*self._identity(), "--pull=never")
        except ConfigError:
            return False
        if not done.returncode:
            self._start_new(done, warnings, notices)
        return not done.returncode

    def _create(self) -> bool:
        client, settings = self.client, self.settings
        if not self.snapshot and (pull := pull_of(client, settings)):
            pull.run(client.scope.notify)
        done, warnings, notices = self._ask_engine(*self._identity())
        if done.returncode and "already in use" in done.stderr:
            return False
        if done.returncode:
            raise refusal(client, settings, "create", done)
        self._start_new(done, warnings, notices)
        return True

    def _identity(self) -> list[str]:
        return [
            f"--name={self.name}",
            f"--label={PROFILE_LABEL}={profile_of(self.client)}",
            f"--label={TASK_LABEL}={self.task_id}",
            f"--label={RECIPE_LABEL}={dump_recipe(self.settings.recipe)}",
            f"--label={HIDDEN_LABEL}={json.dumps(list(hidden_places(self.settings)))}",
        ]

    def _start_new(self, done: CompletedProcess[str], warnings: list[str], notices: list[str]) -> None:
        self.id, self.is_new = done.stdout.split()[-1], True
        self.notices += notices
        for text in (*warnings, *filter(None, done.stderr.splitlines())):
            self.client.scope.notify(text)
        self._start_or_discard()

    def _ask_engine(self, *identity: str) -> tuple[CompletedProcess[str], list[str], list[str]]:
        """Calls `create`. Also gives the warnings for the user, and the notices for the first result."""
        client, settings = self.client, self.settings
        info = client.info()
        engine = self._engine = Engine.of(info)
        refuse_mounts(settings, engine)
        refuse_what_cannot_start(client, settings, engine)
        notices = list(mount_notices(settings, engine))
        omitted, replaced = unenforceable(settings, info), replaced_limits(settings)

        source = self.snapshot or Source(settings.docker_image)

        def create() -> CompletedProcess[str]:
            options = run_options(settings, without={*omitted, *replaced}, engine=engine)
            program = ("--entrypoint=sleep", "--", source.image, "2147483647")
            return client.attempt("create", *source.options, *options, *identity, *program)

        done = create()
        # Only trying shows whether a file system that could have quotas is mounted with them.
        if done.returncode and "container_disk" not in omitted and re.search("quota", done.stderr, re.I):
            omitted["container_disk"] = not_enforced("container_disk", settings.container_disk, NO_QUOTAS)
            done = create()
        warnings = {
            key: text for key, text in omitted.items() if is_chosen(key, getattr(settings, key), client.scope)
        } | {
            key: f"terminal.{key} is not used: terminal.docker_extra_args has {option}."
            for key, option in replaced.items()
        }
        return done, list(warnings.values()), notices

    def _start_or_discard(self) -> None:
        """A container that never ran holds nothing, and would stand in the way of corrected settings."""
        client = self.client
        try:
            if (done := client.attempt("start", self.id)).returncode:
                raise refusal(client, self.settings, "start", done)
            found = client.inspect("container", self.id)
            if not found or not found["State"]["Running"]:
                raise BackendError(
                    f"The container of {self.settings.docker_image} ended as soon as it had started.",
                    hint="Set terminal.docker_image to an image for this machine that has sh and sleep.",
                )
            self._adopt(found)
        except BaseException:
            remove_container(client, self.id)
            raise
