"""Calls kubectl, so that every kind of kubeconfig and login works, and explains its failures."""

import json
import re
import shutil
from typing import Any

from hermes_sdk import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    ProviderScope,
    QuotaError,
    RateLimited,
)
from hermes_sdk.host import run_client

SETTINGS = "plugins.entries.kubernetes.settings"


class AlreadyExists(BackendError):
    """Another process made the pod first."""


# The first match wins: (pattern, error, message, hint).
_FAILURES = (
    (r"\(AlreadyExists\)", AlreadyExists, "The pod exists", ""),
    (r"exceeded quota", QuotaError, "The namespace has no room", "Remove a sandbox, or lower the limits."),
    (
        r'violates PodSecurity "restricted',
        BackendError,
        "The namespace admits no pod that may run as root",
        f"Set {SETTINGS}.non_root to true.",
    ),
    (r"\(TooManyRequests\)", RateLimited, "The cluster is busy", "Try again later."),
    (
        r"Unauthorized|must be logged in|provide credentials|getting credentials",
        AuthenticationError,
        "The cluster refused the login",
        "Sign in again, until `kubectl get pods` works.",
    ),
    (
        r'User ".*" cannot ',
        AuthenticationError,
        "Your account lacks a permission",
        "Ask for get, list, create and delete on pods, and get and create on pods/exec.",
    ),
    (
        r"context .*(does not exist|not found)|cannot locate context|current-context",
        BackendUnavailable,
        "kubectl has no such context",
        f"Check KUBECONFIG, and set {SETTINGS}.context to one that `kubectl config get-contexts` lists.",
    ),
    (
        r'namespaces ".*" not found',
        BackendUnavailable,
        "The namespace does not exist",
        f"Create it, or correct {SETTINGS}.namespace.",
    ),
    (
        r"connection to the server|Unable to connect|connection refused|dial tcp",
        BackendUnavailable,
        "The cluster does not answer",
        f"Check that it is up, and check KUBECONFIG and {SETTINGS}.context.",
    ),
    (r"", BackendError, "kubectl failed", f"Check {SETTINGS}."),
)
# kubectl logs each retry before its message, calls the manifest STDIN, and names a pod that it did not make.
_NOISE = re.compile(
    r'^[EWI]\d{4} .*|^error: |(error when creating|unable to recognize) "STDIN": |pods "\S+" is forbidden: ',
    re.M,
)


class Kubectl:
    def __init__(self, scope: ProviderScope) -> None:
        program = shutil.which("kubectl", path=scope.environ.get("PATH"))
        if program is None:
            raise BackendUnavailable("kubectl is not on PATH.", hint="Install kubectl.")
        self.scope = scope
        self.prefix = [program]
        self.prefix += [
            f"--{key}={value}" for key in ("context", "namespace") if (value := scope.settings.get(key))
        ]

    def hold_context(self) -> None:
        """Keeps a sandbox on its cluster when the user switches context meanwhile."""
        if "KUBERNETES_SERVICE_HOST" in self.scope.environ and not self.json("config", "view").get(
            "contexts"
        ):
            return  # inside a pod with no kubeconfig, kubectl uses that pod's service account
        view = self.json("config", "view", "--minify")["contexts"][0]
        namespace = self.scope.settings.get("namespace") or view["context"].get("namespace", "default")
        self.prefix[1:] = [f"--context={view['name']}", f"--namespace={namespace}"]

    def require_exec(self) -> None:
        """An account may be able to make a pod, and yet not to run anything in it."""
        question = ("auth", "can-i", "create", "pods", "--subresource=exec")
        if run_client([*self.prefix, *question], self.scope, timeout=120).stdout.startswith("no"):
            raise AuthenticationError(
                "Your account may not run commands in pods.", hint="Ask for get and create on pods/exec."
            )

    def call(self, *arguments: str, input: str | None = None) -> str:
        done = run_client([*self.prefix, *arguments], self.scope, timeout=120, input=input)
        if done.returncode:
            raise explain(done.stderr)
        for warning in re.findall(r"^Warning: (.*)", done.stderr, re.M):
            self.scope.notify(warning)
        return done.stdout

    def json(self, *arguments: str, input: str | None = None) -> dict[str, Any]:
        """Empty when kubectl prints nothing, as it does for --ignore-not-found."""
        return dict(json.loads(self.call(*arguments, "--output=json", input=input) or "{}"))


def explain(stderr: str) -> BackendError:
    reason = " ".join(_NOISE.sub("", stderr).split()).rstrip(".")
    return next(
        error(f"{message}: {reason}.", hint=hint)
        for pattern, error, message, hint in _FAILURES
        if re.search(pattern, reason)
    )
