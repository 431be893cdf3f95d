"""Finds, creates, lists and destroys the Sprites of one token."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from sprites import ListOptions, Sprite, SpritesClient
from sprites.exceptions import NotFoundError, SpriteError

from hermes_sdk import ConfigError, SandboxGone, SandboxInfo

from .errors import call

T = TypeVar("T")

TASK_LABEL = "hermes-task-"
SHAPE_LABEL = "hermes-shape"


def sprite_name(task_id: str) -> str:
    """A host name for any task id. Distinct ids get distinct names."""
    if re.fullmatch(r"hermes-[a-z0-9-]{0,32}[a-z0-9]", task_id):
        return task_id
    return "hermes-" + hashlib.sha256(task_id.encode(errors="backslashreplace")).hexdigest()[:20]


@dataclass(frozen=True)
class Account:
    token: str = field(repr=False)
    base_url: str

    def open(self, task_id: str, *, persistent: bool) -> Sprite:
        """The Sprite of `task_id`, created if need be."""
        name = sprite_name(task_id)
        life = "-kept" if persistent else "-temporary"
        task = task_id if re.fullmatch(r"[\w.-]{1,50}", task_id, re.ASCII) else name

        def find_or_create(client: SpritesClient) -> Sprite:
            with suppress(NotFoundError):
                return client.get_sprite(name)
            try:
                client.create_sprite(name, labels=[TASK_LABEL + task, SHAPE_LABEL + life])
            except SpriteError as refusal:
                try:  # Another process may have been quicker.
                    return client.get_sprite(name)
                except NotFoundError:
                    raise refusal from None
            return client.get_sprite(name)

        try:
            sprite = self._call(find_or_create)
        except SandboxGone as error:
            raise ConfigError(
                f"There is no Sprites API at {self.base_url}.", hint="Check the plugin's base_url setting."
            ) from error
        # An older Sprite has a size in the middle of its label.
        if not any(label.startswith(SHAPE_LABEL) and label.endswith(life) for label in sprite.labels):
            raise ConfigError(
                f"The Sprite {name} was created with another persistence than is set now.",
                hint=f"Restore the setting, or delete it and its files: hermes sandboxes remove {task}",
            )
        return sprite

    def check(self, name: str) -> None:
        """Raises the reason why the Sprite cannot be reached, if there is one."""
        self._call(lambda client: client.get_sprite(name))

    def sandboxes(self) -> list[SandboxInfo]:
        found: list[SandboxInfo] = []
        options = ListOptions(prefix="hermes-")
        while True:
            page = self._call(lambda client: client.list_sprites(options))
            found += [
                SandboxInfo(label.removeprefix(TASK_LABEL), sprite.status, sprite.name)
                for sprite in page.sprites
                for label in sprite.labels
                if label.startswith(TASK_LABEL)
            ]
            if not page.has_more:
                return found
            options.continuation_token = page.next_continuation_token

    def destroy(self, task_id: str) -> None:
        name = sprite_name(task_id)
        with suppress(SandboxGone):
            labels = self._call(lambda client: client.get_sprite(name)).labels
            if any(label.startswith(TASK_LABEL) for label in labels):
                self._call(lambda client: client.destroy_sprite(name))

    def _call(self, request: Callable[[SpritesClient], T]) -> T:
        with SpritesClient(self.token, base_url=self.base_url) as client:
            return call(lambda: request(client))
