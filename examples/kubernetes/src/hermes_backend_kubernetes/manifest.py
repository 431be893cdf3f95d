"""The pod that a profile's settings describe."""

import hashlib
import json
import re
import socket
from collections.abc import Mapping
from typing import Any

from hermes_sdk import ConfigError, ProviderScope

from .kubectl import SETTINGS

PROFILE_LABEL = "hermes-terminal/profile"
PERSISTENT_LABEL = "hermes-terminal/persistent"
TASK_ANNOTATION = "hermes-terminal/task"
RECIPE_ANNOTATION = "hermes-terminal/recipe-v1"
START_ANNOTATION = "hermes-terminal/start"
"""The pods of version 0.1.0 lack it. Their commands start in the home directory."""
CONTAINER = "sandbox"

# As process 1, sh reaps orphans while it waits, and no command can kill it.
_IDLE = "trap 'exit 0' TERM; while :; do sleep 3600 & wait $!; done"
# What package managers need, and KILL so that a timeout can end their unprivileged helpers.
_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"]
# The cluster accepts any text, and only the node objects.
_IMAGE = re.compile(r"([\w.:\[\]-]+/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@\w+:[0-9a-fA-F]+)?")


def profile_id(scope: ProviderScope) -> str:
    """Machines share a cluster, and each must list and prune only its own pods."""
    return _digest(socket.gethostname(), str(scope.home.resolve()))


def pod_name(scope: ProviderScope, task_id: str) -> str:
    words = re.findall(r"[a-z0-9]+", task_id.lower().removeprefix("hermes-")[:40])
    return "-".join(["hermes", *words, _digest(profile_id(scope), task_id)])


def pod_manifest(
    scope: ProviderScope, task_id: str, image: str | None, config: Mapping[str, Any]
) -> dict[str, Any]:
    settings = scope.settings
    for key in ("deadline_seconds", "start_timeout_seconds"):
        if settings[key] <= 0:
            raise ConfigError(f"{SETTINGS}.{key} is {settings[key]}.", hint="Set it to 1 or more.")
    _refuse_what_cannot_start(image or settings["image"], settings, config)
    recipe = {
        "image": image or settings["image"],
        **_resources(settings, config),
        "deadline": settings["deadline_seconds"],
        "run_as_user": settings["run_as_user"] if settings["non_root"] else None,
    }
    container = {
        "name": CONTAINER,
        "image": recipe["image"],
        "command": ["sh", "-c", _IDLE],
        "resources": {"requests": recipe["requests"], "limits": recipe["limits"]},
        "securityContext": _security(recipe["run_as_user"]),
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": pod_name(scope, task_id),
            "labels": {
                "app.kubernetes.io/managed-by": "hermes-terminal",
                PROFILE_LABEL: profile_id(scope),
                PERSISTENT_LABEL: "true" if config.get("container_persistent") else "false",
            },
            "annotations": {
                TASK_ANNOTATION: task_id,
                RECIPE_ANNOTATION: json.dumps(recipe),
                START_ANNOTATION: "image",
            },
        },
        "spec": {
            "containers": [container],
            "activeDeadlineSeconds": recipe["deadline"],
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "imagePullSecrets": [{"name": name} for name in [settings["image_pull_secret"]] if name],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 2,
        },
    }


def require_match(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Compares what was asked for each time, since admission controllers rewrite a pod's spec."""
    notes = found["metadata"]["annotations"]
    old = json.loads(notes.get(RECIPE_ANNOTATION, "{}"))
    new = json.loads(wanted["metadata"]["annotations"][RECIPE_ANNOTATION])
    if changes := [
        f"{key} was {old.get(key)} and is now {new[key]}" for key in new if old.get(key) != new[key]
    ]:
        task_id = notes[TASK_ANNOTATION]
        raise ConfigError(
            f"The sandbox {task_id} no longer matches the settings: {'; '.join(changes)}.",
            hint=f"Change them back, or delete it and its files with `hermes sandboxes remove {task_id}`.",
        )


def _refuse_what_cannot_start(image: str, settings: Mapping[str, Any], config: Mapping[str, Any]) -> None:
    if not _IMAGE.fullmatch(image):
        raise ConfigError(
            f"{image!r} is not the name of an image.", hint=f"Set {SETTINGS}.image to one like debian:12."
        )
    for request, limit in (("cpu_request", "container_cpu"), ("memory_request", "container_memory")):
        if 0 < (config.get(limit) or 0) < settings[request]:
            raise ConfigError(
                f"{SETTINGS}.{request} is above the limit, terminal.{limit}.", hint="Change one of them."
            )


def _security(user: int | None) -> dict[str, Any]:
    """With a user, it meets the Pod Security Standard `restricted`."""
    context = {"allowPrivilegeEscalation": False, "seccompProfile": {"type": "RuntimeDefault"}}
    if user is None:
        return context | {"capabilities": {"drop": ["ALL"], "add": _CAPABILITIES}}
    ids = {"runAsUser": user, "runAsGroup": user} if user else {}
    return context | {"capabilities": {"drop": ["ALL"]}, "runAsNonRoot": True, **ids}


def _resources(settings: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    requests, limits = {}, {}
    for resource, unit, request, limit in (
        ("cpu", "", settings["cpu_request"], config.get("container_cpu")),
        ("memory", "Mi", settings["memory_request"], config.get("container_memory")),
        # A request that is left out would equal the limit, and few nodes have that much disk to reserve.
        ("ephemeral-storage", "Mi", 0, config.get("container_disk")),
    ):
        requests[resource] = f"{request:.10g}{unit}"
        if limit:
            limits[resource] = f"{limit:.10g}{unit}"
    return {"requests": requests, "limits": limits}


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]
