"""What `terminal.network` asks of a backend, and how it is put into words."""

import re

from hermes_core.backends.settings import NETWORK_SWITCHES
from hermes_core.config import PinnedError, Scope
from hermes_core.config.keys import NETWORK_KEYS
from hermes_core.sessions.backend import Backend
from hermes_sdk import Capability, ConfigError, Unsupported
from hermes_sdk.provider import declared_capabilities

SETTING, ALLOW, DENY = NETWORK_KEYS
_LONGEST_LIST = 50
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_PAST_NO_PROXY = (
    " localhost is the sandbox's own. To reach the host's, put `no_proxy= NO_PROXY=` before the command."
)


def is_offline(scope: Scope) -> bool:
    """Whether the sandbox itself has no network, as under an allowlist too."""
    return bool(scope.get(SETTING) != "default")


def require_enforced(scope: Scope, backend: Backend) -> None:
    if is_offline(scope) and Capability.NO_NETWORK not in declared_capabilities(backend.provider):
        other = "" if SETTING in scope.pinned else f", or set {SETTING} to default"
        raise Unsupported(
            f"{SETTING} is {scope.get(SETTING)}, but the {backend.name} backend has not declared that it "
            "can switch its network off. So nothing runs on it.",
            hint=f"Use a backend that `hermes backends` lists with no_network{other}.",
        )
    switch = NETWORK_SWITCHES.get(backend.name)
    if switch and not scope.get(switch) and scope.get(SETTING) == "allowlist":
        raise (PinnedError if scope.pinned & {switch, SETTING} else ConfigError)(
            f"{SETTING}: allowlist would give commands some network, but {switch} is false.",
            hint=f"Set {SETTING} to none, or leave out {switch}.",
        )


def idle_lists(scope: Scope) -> str:
    """A warning for lists that would protect nobody."""
    given = [key for key in (ALLOW, DENY) if scope.get(key)]
    if is_offline(scope) or not given:
        return ""
    return f"{' and '.join(given)} will have no effect until {SETTING} is allowlist."


def described(scope: Scope) -> str:
    """For a model and for a person. Empty where the backend decides."""
    if not is_offline(scope):
        return ""
    if scope.get(SETTING) == "none" or not scope.get(ALLOW):
        return "There is no network: only the sandbox's own localhost can be reached."
    denied = f" It never reaches {_listed(scope.get(DENY))}." if scope.get(DENY) else ""
    loopback = _PAST_NO_PROXY if any(map(_LOOPBACK.fullmatch, scope.get(ALLOW))) else ""
    return (
        f"The network reaches only {_listed(scope.get(ALLOW))}, and only through the HTTP proxy in "
        f"$HTTPS_PROXY.{denied} There is no DNS, and no direct connection.{loopback}"
    )


def _listed(entries: list[str]) -> str:
    more = len(entries) - _LONGEST_LIST
    return ", ".join(entries[:_LONGEST_LIST]) + (f" and {more} more" if more > 0 else "")
