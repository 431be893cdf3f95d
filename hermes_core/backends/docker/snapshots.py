"""A container's files as an image, without what the container was started with."""

import json
from collections.abc import Iterator
from subprocess import DEVNULL, CompletedProcess
from typing import Any

from hermes_core.backends.docker.client import Client, is_absent, reason
from hermes_core.backends.docker.container import OWN_LABELS, Container, Source
from hermes_core.backends.docker.mounts import hidden_places
from hermes_core.backends.engine.recipe import digest
from hermes_sdk import BackendError, SandboxGone, SnapshotInfo
from hermes_sdk.host import start_client

_ORIGIN_LABEL = "hermes-terminal.origin"
"""The first image's name, variables, user and directory, since a commit takes on the container's."""
_VERSION = 1
_ENGINES_OWN = {"HOME", "HOSTNAME", "PATH", "TERM", "container"}
_SECONDS = 3600


def save_container(container: Container, name: str) -> SnapshotInfo:
    client, tag = container.client, _tag(name)
    found = client.inspect("container", container.id)
    if not found or not (image := client.inspect("image", found["Image"])):
        raise SandboxGone(f"The container {container.name} no longer exists.")
    origin = _origin_of(image)
    origin.update(version=_VERSION, image=digest(container.settings.docker_image))
    # Our labels would make any container of this image look like the saved one, even to `prune`.
    labels = dict.fromkeys(OWN_LABELS, "none") | {_ORIGIN_LABEL: _encoded(origin)}
    changes = [f"--change=LABEL {key}={value}" for key, value in labels.items()]
    left_out = list(_left_out(container, found))
    added = {entry.partition("=")[0] for entry in set(found["Config"]["Env"] or ()) - set(origin["env"])}
    if added - _ENGINES_OWN or any(option.name.startswith("label") for option in container.settings.options):
        _flatten(container, changes, tag)
    else:
        client.call("commit", *changes, container.id, tag, timeout=_SECONDS)
    return SnapshotInfo(name, left_out=left_out)


def source_of(client: Client, snapshot: SnapshotInfo, wanted_image: str) -> Source:
    tag = _tag(snapshot.name)
    if not (image := client.inspect("image", tag)):
        raise BackendError(
            f"The snapshot's image {tag} is gone, or is on another engine.",
            hint="Take a new snapshot, and drop this one with `hermes snapshots remove`.",
        )
    origin, config = _origin_of(image), image["Config"]
    if (origin.get("version"), origin.get("image")) != (_VERSION, digest(wanted_image)):
        raise BackendError(
            f"{tag} is not a snapshot of the image {wanted_image} that this version can open.",
            hint="Take a new snapshot.",
        )
    options = [f"--env={entry}" for entry in origin["env"] if entry not in (config.get("Env") or ())]
    if (config.get("User") or "") != origin["user"]:
        options.append(f"--user={origin['user'] or 0}")
    if (config.get("WorkingDir") or "/") != origin["workdir"]:
        options.append(f"--workdir={origin['workdir']}")
    return Source(tag, options)


def remove_image(client: Client, snapshot: SnapshotInfo) -> None:
    # With --force, podman would remove the containers too.
    done = client.attempt("rmi", "--", _tag(snapshot.name))
    if done.returncode and not is_absent(done):
        raise BackendError(
            f"The snapshot's image was not removed: {reason(done)}",
            hint="If a crashed session's container still uses it, run `hermes sandboxes prune` first.",
        )


def _flatten(container: Container, changes: list[str], tag: str) -> None:
    """Copies every file. A commit would keep the container's variables and labels, which may be secret."""
    client, scope = container.client, container.client.scope
    reading = [client.program, "export", container.id]
    writing = [client.program, "import", *changes, "-", tag]
    with (
        start_client(reading, scope, stdin=DEVNULL, errors="replace") as reader,
        start_client(writing, scope, stdin=reader.stdout, errors="replace") as writer,
    ):
        assert reader.stdout and reader.stderr
        reader.stdout.close()  # so that it hears if the writer ends
        said = writer.communicate()[1] + reader.stderr.read()
    if reader.returncode or writer.returncode:
        raise client.failure("export", CompletedProcess(reading, 1, "", said))


def _left_out(container: Container, found: dict[str, Any]) -> Iterator[str]:
    mounts = {mount["Destination"] for mount in found["Mounts"] or ()}
    mounts.update(found["HostConfig"].get("Tmpfs") or ())
    yield from (f"{place} (a mount)" for place in sorted(mounts - hidden_places(container.settings).keys()))
    if container.client.attempt("exec", container.id, "ls", "-A", "/dev/shm").stdout.strip():
        yield "/dev/shm (it is in memory)"


def _origin_of(image: dict[str, Any]) -> dict[str, Any]:
    config = image["Config"] or {}
    if label := (config.get("Labels") or {}).get(_ORIGIN_LABEL):
        return dict(json.loads(bytes.fromhex(label)))
    return {
        "env": config.get("Env") or [],
        "user": config.get("User") or "",
        "workdir": config.get("WorkingDir") or "/",
    }


def _encoded(origin: dict[str, Any]) -> str:
    """The engines disagree about quotes in `--change`."""
    return json.dumps(origin).encode().hex()


def _tag(name: str) -> str:
    return f"localhost/hermes-snapshot:{name}"
