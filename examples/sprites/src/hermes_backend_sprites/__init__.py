"""Fly.io Sprites as a terminal backend. The vendor's SDK is imported only to reach the service."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hermes_sdk import (
    AuthenticationError,
    BackendUnavailable,
    Capability,
    Environment,
    SandboxInfo,
    TerminalEnvironmentProvider,
    hookimpl,
)

if TYPE_CHECKING:
    from .account import Account

NO_SDK = "The sprites-py package is not installed.", "Run `pip install sprites-py`."
NO_TOKEN = "SPRITE_TOKEN is not set.", "Create a token at https://sprites.dev/account and run `hermes setup`."
DEFAULT_SIZES = {"container_cpu": 1, "container_memory": 5120, "container_disk": 51200}


class SpritesProvider(TerminalEnvironmentProvider):
    name = "sprites"
    display_name = "Fly.io Sprites"
    description = "A durable cloud sandbox that sleeps while it is not in use."
    env_description = "a Fly.io Sprite, a Linux virtual machine in the cloud"
    default_cwd = "~"
    capabilities = frozenset({Capability.PARALLEL})

    is_remote = True
    is_container = True
    skip_container_guards = True
    cache_path_base = "~/.hermes"
    strip_env_keys = frozenset({"SPRITE_TOKEN", "SPRITES_TOKEN"})
    session_isolated_when_nonpersistent = True

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Environment:
        account = self._account()
        from .environment import SpriteEnvironment

        if kwargs.get("image"):
            self.scope.notify(f"The image {kwargs['image']} is not used: all Sprites start from one system.")
        config = container_config or {}
        self._report_what_is_ignored(config)
        persistent = config.get("container_persistent", True)
        return SpriteEnvironment(
            account,
            account.open(task_id, persistent=persistent),
            persistent=persistent,
            cwd=cwd,
            timeout=timeout,
            scope=self.scope,
        )

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        if not find_spec("sprites"):
            return "needs_setup", " ".join(NO_SDK)
        return ("ready", "") if self._token() else ("needs_setup", " ".join(NO_TOKEN))

    def setup_instructions(self) -> list[str]:
        return ["Create a token at https://sprites.dev/account.", "Save it as SPRITE_TOKEN."]

    def get_setup_schema(self) -> dict[str, Any]:
        token = {"key": "SPRITE_TOKEN", "prompt": "Sprites token", "url": "https://sprites.dev/account"}
        return super().get_setup_schema() | {"env_vars": [token]}

    def list_sandboxes(self) -> list[SandboxInfo]:
        return self._account().sandboxes()

    def remove_sandbox(self, task_id: str) -> None:
        self._account().destroy(task_id)

    def _report_what_is_ignored(self, config: Mapping[str, Any]) -> None:
        """The API accepts a size and a region, and applies neither."""
        for key, default in DEFAULT_SIZES.items():
            size = config.get(key)
            if size and (size != default or f"terminal.{key}" in self.scope.pinned):
                self.scope.notify(f"terminal.{key} ({size:g}) is not enforced: all Sprites have one size.")
        if region := self.scope.settings.get("region"):
            self.scope.notify(f"The setting region ({region}) is not enforced: Fly.io chooses the region.")

    def _token(self) -> str:
        return (self.scope.secret("SPRITE_TOKEN") or self.scope.secret("SPRITES_TOKEN") or "").strip()

    def _account(self) -> "Account":
        if not find_spec("sprites"):
            raise BackendUnavailable(NO_SDK[0], hint=NO_SDK[1])
        if not (token := self._token()):
            raise AuthenticationError(NO_TOKEN[0], hint=NO_TOKEN[1])
        if not (token.isascii() and token.isprintable()):  # The HTTP library's complaint would quote it.
            raise AuthenticationError("SPRITE_TOKEN holds a character that no token has.", hint=NO_TOKEN[1])
        from .account import Account

        return Account(token, self.scope.settings.get("base_url") or "https://api.sprites.dev")


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [SpritesProvider()]
