"""Daytona, through version 2 of its API."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from hermes_core.backends import BUILTINS
from hermes_sdk import Capability, ConfigError
from hermes_sdk.cloud import Account, CloudProvider, SandboxRequest
from hermes_sdk.host import install_command

# In MiB.
DEFAULT_MEMORY = 1024
LEAST_MEMORY = 512
LEAST_DISK = 10240
MEMORY_PER_CORE = 4096


class DaytonaProvider(CloudProvider):
    name = "daytona"
    display_name = "Daytona"
    description = "A sandbox in Daytona's cloud that is stopped and resumed by name."
    env_description = "a Daytona sandbox, a Linux system in the cloud"

    strip_env_keys = BUILTINS[name].strip_env_keys
    capabilities = frozenset({Capability.PARALLEL, Capability.NO_NETWORK})

    module = "daytona"
    credentials_url = "https://app.daytona.io/dashboard/keys"
    questions: ClassVar[Mapping[str, str]] = {"DAYTONA_API_KEY": "Daytona API key"}

    @property
    def install_command(self) -> str:
        return install_command("daytona")

    def credentials(self) -> Mapping[str, str]:
        self._check_address()
        if key := self.variable("DAYTONA_API_KEY"):
            return {"api_key": key}
        if not (token := self.variable("DAYTONA_JWT_TOKEN")):
            raise self.missing("DAYTONA_API_KEY")
        if not (project := self.variable("DAYTONA_PROJECT_ID")):
            raise self.missing("DAYTONA_PROJECT_ID beside DAYTONA_JWT_TOKEN")
        return {"jwt_token": token, "project_id": project}

    def account(self, credentials: Mapping[str, str]) -> Account:
        from hermes_core.backends.daytona.account import DaytonaAccount

        return DaytonaAccount(credentials)

    def fit(self, request: SandboxRequest) -> SandboxRequest:
        """Daytona raises a reservation to its minimum, and then refuses a limit that is below it."""
        memory = request.memory and max(request.memory, LEAST_MEMORY)
        least_cpu = math.ceil(8 * (memory or DEFAULT_MEMORY) / MEMORY_PER_CORE) / 8
        return replace(
            request,
            cpu=request.cpu and max(request.cpu, least_cpu),
            memory=memory,
            disk=request.disk and max(request.disk, LEAST_DISK),
            former_shape=request.shape,
        )

    def _check_address(self) -> None:
        """A key for a private server must not go to Daytona's cloud."""
        self.require_exported("DAYTONA_V2_API_URL")
        if self.variable("DAYTONA_API_URL") and not self.variable("DAYTONA_V2_API_URL"):
            raise ConfigError(
                "DAYTONA_API_URL is set, but version 2 of the SDK ignores it and would use Daytona's cloud.",
                hint="Export DAYTONA_V2_API_URL with your server's address, or unset DAYTONA_API_URL.",
            )
