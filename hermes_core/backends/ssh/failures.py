"""Why `ssh` could not log in, read from what it printed."""

import re
import shlex

from hermes_core.backends.engine.checks import sentence
from hermes_sdk import AuthenticationError, BackendError, BackendUnavailable

# The first match wins: (pattern, error, message, hint).
_FAILURES = (
    (
        r"REMOTE HOST IDENTIFICATION HAS CHANGED",
        AuthenticationError,
        "The host key of {host} has changed.",
        "Ask its administrator why. If the change is genuine, remove the old key with `ssh-keygen -R`.",
    ),
    (
        r"^Host key verification failed",
        AuthenticationError,
        "The host key of {host}, or of its jump host, is not known.",
        "Connect once with `{by_hand}`, and check the fingerprint that it shows.",
    ),
    (
        r"^Permissions \d+ for .* are too open",
        AuthenticationError,
        "ssh ignored the key for {host}: {reason}",
        "Run `chmod 600` on it.",
    ),
    (
        r"Permission denied \([a-z,@.-]*\)|Too many authentication failures",
        AuthenticationError,
        "{host} refused the login: {reason}",
        "Check terminal.ssh_user and terminal.ssh_key. A key with a passphrase needs `ssh-add` first.",
    ),
    (
        r"^ssh: (Could not resolve|connect to host) .*|^(kex_exchange_identification|banner exchange): .*"
        r"|^Connection timed out during banner.*|^stdio forwarding failed",
        BackendUnavailable,
        "{host} cannot be reached: {reason}",
        "Check terminal.ssh_host and terminal.ssh_port, and that the server is up.",
    ),
    (
        r"^.*Bad (configuration option|owner or permissions on).*",
        BackendUnavailable,
        "ssh rejects its configuration: {reason}",
        "Correct that file.",
    ),
)


def explain(stderr: str, host: str, by_hand: list[str]) -> BackendError | None:
    for pattern, error, message, hint in _FAILURES:
        if found := re.search(pattern, stderr, re.M):
            words = {"host": host, "reason": sentence(found[0]), "by_hand": shlex.join(by_hand)}
            return error(message.format(**words), hint=hint.format(**words))
    return None
