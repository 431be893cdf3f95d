"""The built-in backends. This table describes them without importing them, as a manifest does a plugin."""

from typing import NamedTuple


class Builtin(NamedTuple):
    target: str
    """The provider class, as `module:Class`."""
    strip_env_keys: frozenset[str] = frozenset()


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
