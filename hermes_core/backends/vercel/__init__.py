"""Vercel Sandbox."""

import base64
import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from hermes_core.backends import BUILTINS
from hermes_sdk import AuthenticationError, Capability, Environment
from hermes_sdk.cloud import Account, CloudProvider, SandboxRequest
from hermes_sdk.host import install_command

MEMORY_PER_CPU = 2048


class VercelProvider(CloudProvider):
    name = "vercel_sandbox"
    display_name = "Vercel Sandbox"
    description = "A micro virtual machine in Vercel's cloud."
    env_description = "a Vercel Sandbox, a Linux virtual machine in the cloud"

    strip_env_keys = BUILTINS[name].strip_env_keys
    capabilities = frozenset({Capability.PARALLEL, Capability.NO_NETWORK})

    module = "vercel.sandbox"
    credentials_url = "https://vercel.com/account/tokens"
    questions: ClassVar[Mapping[str, str]] = {
        "VERCEL_TOKEN": "Vercel access token",
        "VERCEL_TEAM_ID": "Vercel team id",
        "VERCEL_PROJECT_ID": "Vercel project id",
    }

    @property
    def install_command(self) -> str:
        return install_command("vercel")

    @property
    def default_image(self) -> str:
        return self.scope.terminal.get("vercel_image") or ""

    def credentials(self) -> Mapping[str, str]:
        oidc = self._oidc_token()
        claims = _claims(oidc)
        found = {
            "VERCEL_TOKEN": oidc or self.variable("VERCEL_TOKEN"),
            "VERCEL_TEAM_ID": self.variable("VERCEL_TEAM_ID") or claims.get("owner_id", ""),
            "VERCEL_PROJECT_ID": self.variable("VERCEL_PROJECT_ID") or claims.get("project_id", ""),
        }
        if absent := [name for name, value in found.items() if not value]:
            raise self.missing(*absent)
        return found

    def account(self, credentials: Mapping[str, str]) -> Account:
        from hermes_core.backends.vercel.account import VercelAccount

        # Read again for each request, because the file of an OIDC token is replaced while we run.
        return VercelAccount(self.credentials, self.scope.terminal.get("vercel_base_url") or None)

    def create_environment(self, **arguments: Any) -> Environment:
        if self.scope.terminal.get("vercel_runtime"):
            self.scope.notify("terminal.vercel_runtime is not used. Set terminal.vercel_image instead.")
        return super().create_environment(**arguments)

    def fit(self, request: SandboxRequest) -> SandboxRequest:
        """Vercel has one CPU or an even number, a fixed amount of memory for each, and one size of disk."""
        cpu = math.ceil(max(request.cpu, request.memory / MEMORY_PER_CPU))
        cpu += cpu % 2 if cpu > 1 else 0
        return replace(request, cpu=cpu, memory=cpu * MEMORY_PER_CPU, disk=0)

    def _oidc_token(self) -> str:
        if token := self.variable("VERCEL_OIDC_TOKEN"):
            return token
        path = self.variable("VERCEL_OIDC_TOKEN_FILE")
        try:
            token = Path(path).expanduser().read_text("utf-8-sig").strip() if path else ""
            if not re.fullmatch(r"[\w.=-]*", token, re.ASCII):
                raise ValueError("it does not hold a token")
        except (OSError, ValueError) as error:
            raise AuthenticationError(
                f"VERCEL_OIDC_TOKEN_FILE cannot be read: {error}.", hint="Correct the variable, or unset it."
            ) from error
        return token


def _claims(token: str) -> dict[str, str]:
    """What a JSON Web Token says of itself. Vercel checks the signature."""
    try:
        return dict(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
    except (IndexError, TypeError, ValueError):
        return {}
