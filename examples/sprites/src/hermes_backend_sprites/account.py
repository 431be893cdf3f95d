"""The Sprites of one token. `hermes_sdk.cloud` retries these requests, and types their errors."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from sprites import ListOptions, Sprite, SpritesClient, exceptions
from sprites.exceptions import NotFoundError, SpriteError

from hermes_sdk import SandboxInfo, Stream
from hermes_sdk.cloud import Account, CloudSandbox, Failure, SandboxRequest, failure_of_status

from .stream import SpriteStream

# A Sprite's labels are plain words, with no values.
TASK_LABEL = "hermes-task-"
SHAPE_LABEL = "hermes-shape"


class SpriteSandbox(CloudSandbox):
    def __init__(self, sprite: Sprite) -> None:
        self.id = sprite.id or sprite.name
        self._sprite = sprite

    async def start(self, argv: list[str]) -> Stream:
        stream = SpriteStream(self._sprite.command(*argv))
        await stream.start()
        return stream

    def running(self) -> bool:
        """One that sleeps is woken by the connection."""
        self._sprite.client.get_sprite(self._sprite.name)
        return True

    def stop(self) -> None:
        """A Sprite that nobody is connected to goes to sleep by itself, and keeps its files."""

    def destroy(self) -> None:
        self._sprite.client.destroy_sprite(self._sprite.name)


class SpritesAccount(Account):
    vendor = "Sprites"

    def __init__(self, token: str, base_url: str) -> None:
        self._client = SpritesClient(token, base_url=base_url)

    def open(self, request: SandboxRequest, notice: Callable[[str], None]) -> SpriteSandbox:
        life = "-kept" if request.persistent else "-temporary"
        task = request.task_id if re.fullmatch(r"[\w.-]{1,50}", request.task_id, re.ASCII) else request.name
        sprite = self._find_or_create(request.name, [TASK_LABEL + task, SHAPE_LABEL + life])
        # An older Sprite has a size in the middle of its label.
        if not any(label.startswith(SHAPE_LABEL) and label.endswith(life) for label in sprite.labels):
            raise request.mismatch()
        return SpriteSandbox(sprite)

    def _find_or_create(self, name: str, labels: list[str]) -> Sprite:
        with suppress(NotFoundError):
            return self._client.get_sprite(name)
        try:
            self._client.create_sprite(name, labels=labels)
        except SpriteError as refusal:
            try:  # Another process may have been quicker.
                return self._client.get_sprite(name)
            except NotFoundError:
                raise refusal from None
        return self._client.get_sprite(name)

    def sandboxes(self) -> list[SandboxInfo]:
        found: list[SandboxInfo] = []
        options = ListOptions(prefix="hermes-")
        while True:
            page = self._client.list_sprites(options)
            found += [
                SandboxInfo(label.removeprefix(TASK_LABEL), sprite.status, sprite.name)
                for sprite in page.sprites
                for label in sprite.labels
                if label.startswith(TASK_LABEL)
            ]
            if not page.has_more:
                return found
            options.continuation_token = page.next_continuation_token

    def remove(self, name: str) -> None:
        if any(label.startswith(TASK_LABEL) for label in self._client.get_sprite(name).labels):
            self._client.destroy_sprite(name)

    def close(self) -> None:
        self._client.close()

    def classify(self, error: Exception) -> Failure | None:
        # An answer that is not JSON came from a proxy, or from another server than the API.
        if isinstance(error, exceptions.NetworkError | json.JSONDecodeError):
            return "outage"
        if not isinstance(error, SpriteError):
            return None
        if exceptions.ERR_CODE_CONCURRENT_LIMIT_EXCEEDED in f"{error} {getattr(error, 'error_code', '')}":
            return "quota"
        return failure_of_status(_status(error))


def _status(error: SpriteError) -> int:
    if isinstance(error, exceptions.AuthenticationError):
        return 401
    if isinstance(error, NotFoundError):
        return 404
    if isinstance(error, exceptions.APIError):
        return error.status_code or 0
    # Other REST failures are one class, with the status only in the text.
    found = re.search(r"\(status (\d{3})\)", str(error))
    return int(found[1]) if found else 0
