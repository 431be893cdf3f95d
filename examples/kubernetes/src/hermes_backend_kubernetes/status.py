"""Reads from a pod's status why it is not running."""

from collections.abc import Mapping
from typing import Any

from hermes_sdk import BackendError, BackendUnavailable, QuotaError

from .kubectl import SETTINGS
from .manifest import CONTAINER

Found = Mapping[str, Any]

_PULL_FAILURES = {
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
}


def is_running(pod: Found) -> bool:
    return "running" in _state(pod) and not why_ended(pod)


def why_ended(pod: Found) -> str | None:
    """Completes "The pod ...", or is None for a pod that runs or still may."""
    if not pod:
        return "was deleted or evicted"
    status = pod["status"]
    if status.get("reason") == "Evicted":
        return f"was evicted: {status.get('message', '').strip().rstrip('.')}"
    if disruption := _condition(pod, "DisruptionTarget", "True"):
        return f"was evicted: {disruption.get('message', disruption.get('reason'))}"
    if status.get("reason") == "DeadlineExceeded":
        return f"reached its deadline ({SETTINGS}.deadline_seconds)"
    if pod["metadata"].get("deletionTimestamp"):
        return "was deleted"
    if ended := _state(pod).get("terminated"):
        if ended.get("reason") == "OOMKilled":
            return "ran out of memory (terminal.container_memory)"
        return f"ended: {ended.get('message') or ended.get('reason')} (exit code {ended.get('exitCode')})"
    if status.get("phase") in {"Failed", "Succeeded"}:
        return f"ended: {status.get('message', status['phase'])}"
    return None


def hopeless(name: str, pod: Found) -> BackendError | None:
    """A reason that a new pod will not start, however long we wait."""
    waiting = _state(pod).get("waiting", {})
    detail = waiting.get("message", waiting.get("reason"))
    if waiting.get("reason") in _PULL_FAILURES:
        return BackendUnavailable(
            f"The image {pod['spec']['containers'][0]['image']} could not be pulled: {detail}",
            hint=f"Check {SETTINGS}.image and, for a private registry, image_pull_secret.",
        )
    if "runAsNonRoot" in str(detail):
        return BackendError(
            f"The pod {name} cannot start: {detail}", hint=f"Set {SETTINGS}.run_as_user to a user ID above 0."
        )
    if waiting.get("reason", "").endswith("Error"):
        return BackendError(f"The pod {name} cannot start: {detail}", hint=f"Check {SETTINGS}.")
    if ended := why_ended(pod):
        return BackendError(
            f"The pod {name} {ended}.", hint=f"Check that the image has sh and sleep ({SETTINGS}.image)."
        )
    return None


def delay(name: str, pod: Found) -> BackendError:
    """What a pending pod is waiting for. An autoscaler may yet add a node, so it is not hopeless."""
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return QuotaError(
            f"The pod {name} cannot be scheduled: {unscheduled.get('message', 'no node is free.')}",
            hint=f"Lower {SETTINGS}.cpu_request or memory_request, or add a node.",
        )
    return BackendUnavailable(
        f"The pod {name} has not started yet. Its node may be pulling the image.",
        hint=f"Raise {SETTINGS}.start_timeout_seconds, or see `kubectl get events`.",
    )


def _state(pod: Found) -> Found:
    containers = pod.get("status", {}).get("containerStatuses", ())
    return next((item["state"] for item in containers if item["name"] == CONTAINER), {})


def _condition(pod: Found, kind: str, status: str) -> Found | None:
    conditions = pod["status"].get("conditions", ())
    return next((item for item in conditions if (item["type"], item["status"]) == (kind, status)), None)
