"""The built-in backends. This table describes them without importing them, as a manifest does a plugin."""

from importlib import import_module
from typing import NamedTuple

from hermes_sdk import TerminalEnvironmentProvider


class Builtin(NamedTuple):
    """A pluggy plugin with one backend."""

    target: str
    """The provider class, as `module:Class`."""
    strip_env_keys: frozenset[str] = frozenset()

    def hermes_terminal_providers(self) -> list[TerminalEnvironmentProvider]:
        module, _, provider_class = self.target.partition(":")
        return [getattr(import_module(module), provider_class)()]


# The mark that `@hookimpl` sets. The decorator would import pluggy at every start.
vars(Builtin.hermes_terminal_providers)["hermes_impl"] = {}

BUILTINS = {
    "local": Builtin("hermes_core.backends.local:LocalProvider"),
    "docker": Builtin("hermes_core.backends.docker:DockerProvider"),
    "singularity": Builtin("hermes_core.backends.singularity:SingularityProvider"),
    "modal": Builtin(
        "hermes_core.backends.modal:ModalProvider",
        frozenset(
            {
                "MODAL_ACCESS_TOKEN",
                "MODAL_OAUTH_CLIENT_ID",
                "MODAL_OAUTH_JWT_KEY",
                "MODAL_OAUTH_REFRESH_TOKEN",
                "MODAL_OIDC_TOKEN_FILE",
                "MODAL_OIDC_TRUST_ID",
                "MODAL_TOKEN_ID",
                "MODAL_TOKEN_SECRET",
            }
        ),
    ),
    "daytona": Builtin(
        "hermes_core.backends.daytona:DaytonaProvider",
        frozenset({"DAYTONA_API_KEY", "DAYTONA_JWT_TOKEN", "DAYTONA_ORGANIZATION_ID", "DAYTONA_PROJECT_ID"}),
    ),
    "vercel_sandbox": Builtin(
        "hermes_core.backends.vercel:VercelProvider",
        frozenset(
            {
                "VERCEL_OIDC_TOKEN",
                "VERCEL_OIDC_TOKEN_FILE",
                "VERCEL_PROJECT_ID",
                "VERCEL_TEAM_ID",
                "VERCEL_TOKEN",
            }
        ),
    ),
    "ssh": Builtin("hermes_core.backends.ssh:SshProvider"),
}
