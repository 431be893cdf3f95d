"""A live shell in one Sprite."""

from typing import Any

from sprites import Sprite

from hermes_sdk import BackendError, Stream, StreamEnvironment

from .account import Account
from .errors import call
from .stream import SpriteStream


class SpriteEnvironment(StreamEnvironment):
    def __init__(self, account: Account, sprite: Sprite, *, persistent: bool, **options: Any) -> None:
        super().__init__(**options)
        self._account = account
        self._sprite = sprite
        self._persistent = persistent

    def start(self, argv: list[str]) -> Stream:
        # Safe to retry: a shell that has been sent nothing runs nothing.
        return call(lambda: SpriteStream(self._sprite.command(*argv)))

    def diagnose(self, stderr: str) -> BackendError | None:
        self._account.check(self._sprite.name)
        return None

    def teardown(self) -> None:
        # A Sprite that nobody is connected to goes to sleep by itself, and keeps its files.
        if not self._persistent:
            self._account.destroy(self._sprite.name)
