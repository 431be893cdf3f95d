"""Host paths in settings."""

import os
from pathlib import Path

from hermes_sdk import ProviderScope


def host_path(text: str, scope: ProviderScope) -> Path:
    """`~` is the user's home, and a relative path starts in the directory that the user works in."""
    if f"{text}/".startswith("~/") and "HOME" in scope.environ:
        text = scope.environ["HOME"] + text[1:]
    return Path(os.path.abspath(scope.launch_dir / os.path.expanduser(text)))
