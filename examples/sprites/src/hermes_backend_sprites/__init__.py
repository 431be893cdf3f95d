"""Fly.io Sprites as a terminal backend. The vendor's SDK is imported only to reach the service."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from hermes_sdk import Environment, TerminalEnvironmentProvider, hookimpl
from hermes_sdk.cloud import Account, CloudProvider, SandboxRequest


class SpritesProvider(CloudProvider):
    name = "sprites"
    display_name = "Fly.io Sprites"
    description = "A durable cloud sandbox that sleeps while it is not in use."
    env_description = "a Fly.io Sprite, a Linux virtual machine in the cloud"
    strip_env_keys = frozenset({"SPRITE_TOKEN", "SPRITES_TOKEN"})

    module = "sprites"
    package = "sprites-py"
    credentials_url = "https://sprites.dev/account"
    questions: ClassVar[Mapping[str, str]] = {"SPRITE_TOKEN": "Sprites token"}
    lease_seconds = 0  # A Sprite never expires.

    def credentials(self) -> Mapping[str, str]:
        if not (token := self.variable("SPRITE_TOKEN") or self.variable("SPRITES_TOKEN")):
            raise self.missing("SPRITE_TOKEN")
        return {"token": token}

    def account(self, credentials: Mapping[str, str]) -> Account:
        from .account import SpritesAccount

        address = self.scope.settings.get("base_url") or "https://api.sprites.dev"
        return SpritesAccount(credentials["token"], address)

    def fit(self, request: SandboxRequest) -> SandboxRequest:
        """All Sprites have one system and one size. The API accepts a size, and does not apply it."""
        return replace(request, image="", cpu=0, memory=0, disk=0)

    def sandbox_name(self, task_id: str) -> str:
        """The names that the first release of this plugin gave."""
        if super().sandbox_name(task_id) == task_id:
            return task_id
        return "hermes-" + hashlib.sha256(task_id.encode(errors="backslashreplace")).hexdigest()[:20]

    def create_environment(self, **arguments: Any) -> Environment:
        if region := self.scope.settings.get("region"):
            self.scope.notify(f"The setting region ({region}) is not enforced: Fly.io chooses the region.")
        return super().create_environment(**arguments)


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [SpritesProvider()]
