import os
from collections.abc import Mapping
from pathlib import Path

from hermes_core.compat.host import current_host

SCRATCH_TMP_ENV_VARS = ("TMPDIR", "TMP", "TEMP")
SCRATCH_DIR_MARKER_ENV = "HERMES_SCRATCH_DIR"


def get_hermes_home() -> Path:
    return current_host().scope.home


def get_default_hermes_root() -> Path:
    return current_host().scope.root


def get_scratch_dir(home: str | Path | None = None, *, prune: bool = True) -> Path:
    """Hermes Agent also removes old entries. They may be its own, so we leave them."""
    path = Path(home or get_hermes_home(), "cache", "scratch")
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def display_hermes_home() -> str:
    home = get_hermes_home()
    return f"~/{home.relative_to(get_real_home())}" if home.is_relative_to(get_real_home()) else str(home)


def get_real_home(env: Mapping[str, str] | None = None) -> str:
    return (env or current_host().scope.launch.environ).get("HOME") or os.path.expanduser("~")


def profile_name_for_home(path: str | Path | None) -> str | None:
    if path is None:
        return None
    home = Path(path).expanduser().resolve()
    if home.parent.name == "profiles":
        return home.name
    return "default" if home == get_default_hermes_root().resolve() else None
