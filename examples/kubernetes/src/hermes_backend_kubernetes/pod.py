"""The life of one pod, and the shell in it."""

import json
import time
from collections.abc import Mapping
from typing import Any

from hermes_sdk import BackendError, SandboxGone, StreamEnvironment
from hermes_sdk.host import pause

from .kubectl import AlreadyExists, Kubectl, explain
from .manifest import CONTAINER, START_ANNOTATION, require_match
from .status import delay, hopeless, is_running, why_ended

# A user that the image does not know can write neither to its home nor to /.
_AT_HOME = '[ -w "$HOME" ] || export HOME=/tmp; [ "$PWD" != / ] || cd; exec "$@"'


class Pod:
    def __init__(self, kubectl: Kubectl, name: str) -> None:
        self.kubectl = kubectl
        self.name = name
        self.starts_at_home = False

    def get(self) -> dict[str, Any]:
        return self.kubectl.json("get", "pod", self.name, "--ignore-not-found")

    def delete(self) -> None:
        self.kubectl.call("delete", "pod", self.name, "--ignore-not-found", "--wait=false")

    def open(self, manifest: Mapping[str, Any]) -> None:
        """Creates the pod, or adopts the one that an earlier process left running."""
        for _ in range(3):
            try:
                created = self.kubectl.json(
                    "create", "--validate=false", "--filename=-", input=json.dumps(manifest)
                )
            except AlreadyExists:
                if self._adopt(manifest):
                    return None
            else:
                try:
                    return self._wait_until_running(created)
                except BaseException:
                    self.delete()  # it holds nothing, and must not start later, unattended
                    raise
        raise BackendError(
            f"The pod {self.name} ends as soon as it is made.", hint="See `kubectl get events`."
        )

    def _adopt(self, manifest: Mapping[str, Any]) -> bool:
        found = self.get()
        if ended := why_ended(found):
            if found and not found["metadata"].get("deletionTimestamp"):
                self.kubectl.scope.notify(
                    f"The pod {self.name} {ended}. A new one starts, without its files."
                )
            if found:
                self.delete()
                self._wait_until_gone(found["metadata"]["uid"])
            return False
        require_match(found, manifest)
        self.starts_at_home = START_ANNOTATION not in found["metadata"]["annotations"]
        self._wait_until_running(found)
        return True

    def _wait_until_gone(self, uid: str) -> None:
        deadline = time.monotonic() + self.kubectl.scope.settings["start_timeout_seconds"]
        while self.get().get("metadata", {}).get("uid") == uid:
            if time.monotonic() > deadline:
                raise BackendError(
                    f"The old pod {self.name} is still being deleted.",
                    hint=f"See what holds it up with `kubectl describe pod {self.name}`.",
                )
            pause(0.4)

    def _wait_until_running(self, pod: Mapping[str, Any]) -> None:
        scope, began, told = self.kubectl.scope, time.monotonic(), ""
        while not is_running(pod):
            if error := hopeless(self.name, pod):
                raise error
            waited, reason = time.monotonic() - began, delay(self.name, pod)
            if waited > scope.settings["start_timeout_seconds"]:
                raise reason
            if waited > 5 and reason.message != told:
                scope.notify(told := reason.message)
            pause(min(0.4 + waited / 10, 3))
            pod = self.get()


class PodEnvironment(StreamEnvironment):
    def __init__(self, pod: Pod, *, persistent: bool, cwd: str, timeout: float) -> None:
        prefix = [*pod.kubectl.prefix, "exec", "--stdin", f"--container={CONTAINER}", pod.name, "--"]
        if pod.kubectl.scope.settings["non_root"]:
            prefix += ["sh", "-c", _AT_HOME, "sh"]
        if pod.starts_at_home and not cwd.startswith(("/", "~")):
            cwd = f"~/{cwd}"
        super().__init__(prefix=prefix, cwd=cwd, timeout=timeout, scope=pod.kubectl.scope)
        self.pod = pod
        self.persistent = persistent

    def diagnose(self, stderr: str) -> BackendError | None:
        if "(Forbidden)" in stderr:
            return explain(stderr)
        # The node ends the container first, and reports why a little later.
        for seconds in (0, 1, 2):
            time.sleep(seconds)
            if ended := why_ended(self.pod.get()):
                return SandboxGone(f"The pod {self.pod.name} {ended}.")
        return None

    def teardown(self) -> None:
        if not self.persistent:
            self.pod.delete()
