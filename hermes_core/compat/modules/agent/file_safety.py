"""The paths that a sandbox on the host should keep its commands from."""

import os

from hermes_core.compat.modules.hermes_constants import get_default_hermes_root, get_hermes_home

_hermes_home_path = get_hermes_home
_hermes_root_path = get_default_hermes_root

# A plugin hides what these name, so they hold at least what Hermes Agent's do.
HOME_CREDENTIAL_DIRS = (
    ".aws",
    ".azure",
    ".config/gcloud",
    ".config/gh",
    ".docker",
    ".gnupg",
    ".kube",
    ".ssh",
)
_HOME_FILES = (
    ".git-credentials .netrc .npmrc .pgpass .pypirc .ssh/authorized_keys .ssh/id_ed25519 .ssh/id_rsa"
)
_PROFILE_FILES = (
    ".anthropic_oauth.json .env auth/google_oauth.json cache/bws_cache.enc.json cache/bws_cache.json"
)


def build_write_denied_paths(home: str) -> set[str]:
    """Files, by their real paths."""
    places = [
        (home, _HOME_FILES),
        (str(get_hermes_home()), _PROFILE_FILES),
        (str(get_default_hermes_root()), _PROFILE_FILES),
        ("/etc", "passwd shadow sudoers"),
    ]
    return {_real(directory, name) for directory, names in places for name in names.split()}


def build_write_denied_prefixes(home: str) -> list[str]:
    """Directories, by their real paths and with a final slash."""
    places = [(home, HOME_CREDENTIAL_DIRS), ("/etc", ("sudoers.d", "systemd"))]
    return [f"{_real(directory, name)}/" for directory, names in places for name in names]


def _real(directory: str, name: str) -> str:
    return os.path.realpath(os.path.join(directory, name))
