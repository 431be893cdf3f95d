"""Modal Sandboxes."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from hermes_core.backends import BUILTINS
from hermes_sdk import AuthenticationError, BackendError, Capability, ConfigError, SnapshotInfo
from hermes_sdk.cloud import Account, CloudEnvironment, CloudProvider, SandboxRequest
from hermes_sdk.host import install_command

if TYPE_CHECKING:
    from hermes_core.backends.modal.account import ModalAccount
    from hermes_core.backends.modal.sandbox import ModalSandbox

_WAYS_TO_SIGN_IN = (
    ("token_id", "token_secret"),
    ("access_token",),
    ("oauth_refresh_token", "oauth_client_id", "oauth_jwt_key"),
)


class ModalProvider(CloudProvider):
    name = "modal"
    display_name = "Modal"
    description = "A container in Modal's cloud, with its files kept in snapshots."
    env_description = "a Modal sandbox, a Linux container in the cloud"

    strip_env_keys = BUILTINS[name].strip_env_keys
    capabilities = frozenset({Capability.PARALLEL, Capability.SNAPSHOTS, Capability.NO_NETWORK})

    module = "modal"
    credentials_url = "https://modal.com/settings/tokens"
    questions: ClassVar[Mapping[str, str]] = {
        "MODAL_TOKEN_ID": "Modal token id",
        "MODAL_TOKEN_SECRET": "Modal token secret",
    }

    @property
    def install_command(self) -> str:
        return install_command("modal")

    def credentials(self) -> Mapping[str, str]:
        if self.scope.terminal.get("modal_mode") == "managed":
            raise ConfigError(
                "terminal.modal_mode is managed, which needs Hermes Agent's gateway.",
                hint="Set it to direct, to use your own Modal account.",
            )
        self.require_exported("MODAL_SERVER_URL")
        self.require_exported("MODAL_ENVIRONMENT")
        for keys in _WAYS_TO_SIGN_IN:
            found = {key: self._variable_for(key) for key in keys}
            if all(found.values()):
                return found
            if any(found.values()):  # Half a credential must not fall back to another account.
                raise self.missing(*(f"MODAL_{key.upper()}" for key in keys if not found[key]))
        return self._saved_token()

    def account(self, credentials: Mapping[str, str]) -> Account:
        from hermes_core.backends.modal.account import ModalAccount

        return ModalAccount(credentials, self.scope.state_dir(self.name))

    def fit(self, request: SandboxRequest) -> SandboxRequest:
        """A Modal sandbox has no setting for its disk."""
        return replace(request, disk=0)

    def create_snapshot(self, environment: CloudEnvironment, name: str) -> SnapshotInfo:
        # Not repeatable: an image whose id was lost with the answer could never be deleted.
        image_id = environment.account.service.call(cast("ModalSandbox", environment.sandbox).save)
        return SnapshotInfo(name, image_id)

    def create_from_snapshot(
        self,
        snapshot: SnapshotInfo,
        *,
        cwd: str,
        timeout: float,
        task_id: str,
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> CloudEnvironment:
        if not snapshot.reference:
            raise BackendError(f"The snapshot {snapshot.name} was never finished.", hint="Take a new one.")
        request = self.request(task_id, image, container_config)
        request = replace(request, snapshot=snapshot.reference, persistent=False)
        return self.open(request, cwd=cwd, timeout=timeout)

    def remove_snapshot(self, snapshot: SnapshotInfo) -> None:
        if snapshot.reference:
            with self.signed_in() as account:
                delete = cast("ModalAccount", account).delete_image
                account.service.call(lambda: delete(snapshot.reference), repeatable=True)

    def _variable_for(self, key: str) -> str:
        name = f"MODAL_{key.upper()}"
        is_pem = key == "oauth_jwt_key"  # It has several lines, and goes into no header.
        return (self.scope.secret(name) or "") if is_pem else self.variable(name)

    def _saved_token(self) -> dict[str, str]:
        """The token that `modal token new` saved."""
        path = Path(self.variable("MODAL_CONFIG_PATH") or "~/.modal.toml").expanduser()
        try:
            saved = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise AuthenticationError(
                f"{path} cannot be read: {error}.", hint="Repair it, or run `modal token new`."
            ) from error
        profiles = {name: values for name, values in saved.items() if isinstance(values, dict)}
        active = next((name for name, values in profiles.items() if values.get("active")), "default")
        profile = profiles.get(self.variable("MODAL_PROFILE") or active, {})
        if not (profile.get("token_id") and profile.get("token_secret")):
            raise self.missing(*self.questions)
        return {key: str(profile[key]) for key in ("token_id", "token_secret")}
