"""The content of the real registries that scripts/common.sh starts on an engine's own loopback."""

import gzip
import hashlib
import json
import os
import platform
from contextlib import contextmanager, suppress

from tests.support.engines.requirements import CACHE
from tests.support.processes import processes_with

PULLABLE = "127.0.0.1:5000/busybox:1"
NOT_IN_REGISTRY = "127.0.0.1:5000/nothing:1"
NEEDS_LOGIN = "127.0.0.1:5001/busybox:1"


def fill_registry(directory):
    """Writes the busybox image in the registry's layout on disk."""
    root = directory / "registry/docker/registry/v2"

    def put(path, data):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)

    def blob(kind, data, linked_from="_layers"):
        digest = hashlib.sha256(data).hexdigest()
        put(f"blobs/sha256/{digest[:2]}/{digest}/data", data)
        put(f"repositories/busybox/{linked_from}/sha256/{digest}/link", f"sha256:{digest}".encode())
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": f"sha256:{digest}",
            "size": len(data),
        }

    layer = (CACHE / "busybox.tar").read_bytes()
    config = {
        "architecture": "arm64" if platform.machine() == "aarch64" else "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(config).encode()),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer, 1))],
    }
    stored = blob("manifest.v1+json", json.dumps(manifest).encode(), "_manifests/revisions")
    put("repositories/busybox/_manifests/tags/1/current/link", stored["digest"].encode())


@contextmanager
def stalled_image(directory):
    """An image whose pull never ends, since its tag is a pipe. Also tells whether a client is pulling it."""
    tag = f"stalled-{os.urandom(4).hex()}"
    link = directory / f"registry/docker/registry/v2/repositories/busybox/_manifests/tags/{tag}/current/link"
    link.parent.mkdir(parents=True)
    os.mkfifo(link)

    def is_being_pulled():
        return set(processes_with("cmdline", f"busybox:{tag}")) & set(processes_with("cmdline", " pull "))

    try:
        yield f"127.0.0.1:5000/busybox:{tag}", is_being_pulled
    finally:
        with suppress(OSError):  # lets the registry go on, if it is waiting
            os.close(os.open(link, os.O_WRONLY | os.O_NONBLOCK))
        link.unlink()
