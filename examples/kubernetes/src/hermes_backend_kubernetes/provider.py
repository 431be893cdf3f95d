"""The `kubernetes` backend."""

import json
from collections.abc import Mapping
from typing import Any

from hermes_sdk import Capability, HermesError, SandboxInfo, TerminalEnvironmentProvider

from .kubectl import Kubectl
from .manifest import (
    PERSISTENT_LABEL,
    PROFILE_LABEL,
    TASK_ANNOTATION,
    pod_manifest,
    pod_name,
    profile_id,
    require_match,
)
from .pod import Pod, PodEnvironment
from .status import is_running, why_ended


class KubernetesProvider(TerminalEnvironmentProvider):
    name = "kubernetes"
    display_name = "Kubernetes"
    description = "A pod per sandbox on your own cluster."
    env_description = "a Kubernetes pod"
    default_cwd = "."
    is_remote = True
    is_container = True
    skip_container_guards = True
    cache_path_base = "~/.hermes"
    capabilities = frozenset({Capability.PARALLEL})
    strip_env_keys: frozenset[str] = frozenset()
    session_isolated_when_nonpersistent = True

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> PodEnvironment:
        config = container_config or {}
        pod = self._pod(task_id)
        pod.open(pod_manifest(self.scope, task_id, image, config))
        return PodEnvironment(
            pod, persistent=bool(config.get("container_persistent")), cwd=cwd, timeout=timeout
        )

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        try:
            Kubectl(self.scope)
        except HermesError as error:
            return "needs_setup", f"{error.message} {error.hint}"
        return "ready", "Only a pod can show whether the image works (`hermes doctor --live`)."

    def doctor_checks(self) -> list[tuple[bool, str, str]]:
        """A dry run passes the same login, permission, quota and admission checks as a real one."""
        try:
            manifest = pod_manifest(self.scope, "doctor", None, self.scope.terminal)
            dry_run = ("create", "--validate=false", "--filename=-", "--dry-run=server")
            kubectl = self._kubectl()
            kubectl.call(*dry_run, input=json.dumps(manifest))
            kubectl.require_exec()
            if self.scope.terminal.get("container_persistent"):
                for kept in filter(is_running, self._pods(f"{PERSISTENT_LABEL}=true")):
                    require_match(kept, manifest)
        except HermesError as error:
            return [(False, "Kubernetes cluster", f"{error.message} {error.hint}")]
        return [(True, "Kubernetes cluster", "It would accept the pod.")]

    def setup_instructions(self) -> list[str]:
        return ["Install kubectl, and check that `kubectl get pods` works in the namespace you mean to use."]

    def list_sandboxes(self) -> list[SandboxInfo]:
        return [
            SandboxInfo(
                pod["metadata"]["annotations"][TASK_ANNOTATION],
                "running" if is_running(pod) else "ended" if why_ended(pod) else "pending",
                f"pod {pod['metadata']['name']}",
            )
            for pod in self._pods()
            if not pod["metadata"].get("deletionTimestamp")
        ]

    def remove_sandbox(self, task_id: str) -> None:
        self._pod(task_id).delete()

    def _pods(self, *labels: str) -> list[dict[str, Any]]:
        selector = ",".join([f"{PROFILE_LABEL}={profile_id(self.scope)}", *labels])
        return list(self._kubectl().json("get", "pods", f"--selector={selector}")["items"])

    def _pod(self, task_id: str) -> Pod:
        return Pod(self._kubectl(), pod_name(self.scope, task_id))

    def _kubectl(self) -> Kubectl:
        kubectl = Kubectl(self.scope)
        kubectl.hold_context()
        return kubectl
