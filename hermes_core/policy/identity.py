"""The name under which a sandbox is created and resumed."""

import hashlib

from hermes_sdk import Traits


def digest(*parts: object, length: int = 16) -> str:
    """Any text becomes a name that a file system, a DNS label and a vendor accept."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:length]


def profile_identity(installation: str, user: int, home: str) -> str:
    """The start of every task id of one installation, OS user and profile."""
    return f"hermes-{digest(installation, user, home, length=12)}"


def task_id(
    identity: str,
    session_id: str,
    traits: Traits,
    *,
    persistent: bool,
    image: str | None = None,
    offline: bool = False,
) -> str:
    """An `image` that the caller chose gets a sandbox of its own, which leaves the profile's as it is.

    So does being `offline`: no backend can then resume one that has a network.
    """
    parts = [session_id] if traits.session_isolated_when_nonpersistent and not persistent else []
    parts += ["image", image] if image else []
    parts += ["offline", ""] if offline else []
    return f"{identity}-{digest(*parts, length=20)}" if parts else identity
