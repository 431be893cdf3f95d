"""Decides where an AI agent's shell commands run, and runs them there."""

from typing import TYPE_CHECKING, Any

import hermes_sdk

__version__ = "0.1.0"

_SESSION_NAMES = ["Approval", "ApprovalRequest", "Result", "Session", "open_session"]
_CONFIG_NAMES = ["Launch", "Scope"]

if TYPE_CHECKING:
    from hermes_core.config import Launch as Launch
    from hermes_core.config import Scope as Scope
    from hermes_core.sessions import *  # noqa: F403
    from hermes_sdk import *  # noqa: F403
else:
    __all__ = [*_SESSION_NAMES, *_CONFIG_NAMES, *hermes_sdk.__all__]

    # Imported on first use, so that each command of the CLI loads only what it needs.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in _CONFIG_NAMES:
            return getattr(__import__("hermes_core.config", fromlist=[name]), name)
        module = "hermes_core.sessions" if name in _SESSION_NAMES else "hermes_sdk"
        return getattr(__import__(module, fromlist=[name]), name)
