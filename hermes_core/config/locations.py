"""Where the files are. Only the launch environment decides that."""

import os
import re
from pathlib import Path

from hermes_core.config.launch import Launch
from hermes_sdk import ConfigError

CONFIG_FILE = "config.yaml"
ENV_FILE = ".env"
DEFAULT_PROFILE = "default"
DEFAULT_MANAGED_DIR = "/etc/hermes"
LOCATION_VARIABLES = ("HERMES_HOME", "HERMES_MANAGED_DIR")

_PROFILE_NAME = re.compile(r"\w[\w.-]{0,63}")


def root_dir(launch: Launch) -> Path:
    return _directory(launch, "HERMES_HOME", "~/.hermes")


def managed_dir(launch: Launch) -> Path:
    return _directory(launch, "HERMES_MANAGED_DIR", DEFAULT_MANAGED_DIR)


def profile_dir(launch: Launch) -> Path:
    if launch.profile is None or launch.profile == DEFAULT_PROFILE:
        return root_dir(launch)
    if not isinstance(launch.profile, str) or not _PROFILE_NAME.fullmatch(launch.profile):
        raise ConfigError(
            f"{launch.profile!r} cannot be the name of a profile.",
            hint="Use up to 64 letters, digits, '_', '-' and '.', starting with a letter or a digit.",
        )
    return root_dir(launch) / "profiles" / launch.profile


def list_profiles(launch: Launch) -> list[str]:
    names = {path.name for path in root_dir(launch).glob("profiles/*") if os.path.isdir(path)}
    return [DEFAULT_PROFILE, *sorted(filter(_PROFILE_NAME.fullmatch, names - {DEFAULT_PROFILE}))]


def _directory(launch: Launch, variable: str, default: str) -> Path:
    text = launch.environ.get(variable, "").strip() or default
    if f"{text}/".startswith("~/") and (home := launch.environ.get("HOME")):
        text = home + text[1:]
    return launch.cwd / os.path.expanduser(text)
