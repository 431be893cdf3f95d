"""The five engines. Each is a context manager; `settings` is the configuration that selects it."""

import shutil
import socket

from tests.support.engines.daemon import Daemon
from tests.support.engines.registry import fill_registry
from tests.support.engines.requirements import CACHE, SYSTEM_PATH
from tests.support.processes import children_of, kill, name_of

DEBIAN = "test.local/debian:1"
BUSYBOX = "test.local/busybox:1"
APP = "test.local/app:1"
FAMILY = {
    APP: "/app 0 /root",
    "test.local/dev:1": "/home/dev/project 1000 /home/dev",
    "test.local/nobody:1": "/ 65534 /nonexistent",
    "test.local/numeric:1": "/srv 4321 /tmp",
    DEBIAN: "/ 0 /root",
}
"""Images, each with what it answers to WHERE."""
WHERE = 'echo "$PWD $(id -u) $HOME"'


class Docker(Daemon):
    name = "docker"
    programs = ("docker", "dockerd", "docker-registry", "ip", "tini-static")
    built = ("debian.tar", "busybox.tar", "installers")
    kernel_features = ("overlay mounts", "bridges", "control groups")
    settings = {"backend": "docker", "docker_image": DEBIAN}

    def prepare(self):
        fill_registry(self.directory)
        self.variables = {"DOCKER_HOST": f"unix://{self.directory}/docker.sock"}

    def __call__(self, *args, **options):
        return self.call(self.name, *args, **options)


class Podman(Docker):
    name = "podman"
    programs = ("podman", "runc", "docker-registry", "ip", "tini-static")
    settings = {"backend": "docker", "docker_image": DEBIAN, "docker_network": False}

    def prepare(self):
        fill_registry(self.directory)
        self.variables = {
            "HERMES_DOCKER_BINARY": "podman",
            "CONTAINERS_CONF": f"{self.directory}/containers.conf",
            "CONTAINERS_STORAGE_CONF": f"{self.directory}/storage.conf",
            "CONTAINERS_REGISTRIES_CONF": f"{self.directory}/registries.conf",
        }

    def started(self):
        self.add_client(shutil.which("podman", path=SYSTEM_PATH), self.namespaces)


class Apptainer(Daemon):
    name = "apptainer"
    programs = ("docker-registry", "ip", "tini-static")
    built = ("apptainer", "busybox", "debian.sif", "busybox.tar")
    kernel_features = ("overlay mounts", "user namespaces", "FUSE")
    settings = {"backend": "singularity", "singularity_image": str(CACHE / "debian.sif")}

    def prepare(self):
        fill_registry(self.directory)
        self.variables = {"APPTAINER_NOHTTPS": "1"}
        for kind in ("TMP", "CACHE", "CONFIG"):
            (self.directory / kind.lower()).mkdir()
            self.variables[f"APPTAINER_{kind}DIR"] = str(self.directory / kind.lower())

    def started(self):
        programs = CACHE / "apptainer/bin"  # it looks for its helpers on PATH
        self.add_client(programs / "apptainer", self.namespaces, path=f"{programs}:{SYSTEM_PATH}")

    def __call__(self, *args, **options):
        return self.call("apptainer", *args, **options)


class Sshd(Daemon):
    """An sshd whose root is an overlay on the Debian tree, so it shares no file with the host."""

    name = "sshd"
    programs = ("ssh", "ssh-keygen", "tini-static")
    built = ("debian",)
    kernel_features = ("overlay mounts",)
    namespaces = ("--mount", "--pid")

    def prepare(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.variables = {"SSHD_PORT": str(self.port)}
        self.key = self.directory / "id"
        self.config = self.directory / "ssh_config"
        self.settings = {
            "backend": "ssh",
            "ssh_host": "127.0.0.1",
            "ssh_port": self.port,
            "ssh_user": "agent",
            "ssh_key": str(self.key),
            "ssh_config_file": str(self.config),
        }

    def drop_connections(self):
        """Kills the server's end of every connection, as a network failure would."""
        [init] = children_of(self.process.pid)
        [listener] = [pid for pid in children_of(children_of(init)[0]) if name_of(pid) == "sshd"]
        for connection in children_of(listener):
            for pid in (connection, *children_of(connection)):
                kill(pid)


class Kubernetes(Daemon):
    name = "kubernetes"
    programs = ("containerd", "ctr", "ip", "openssl", "podman", "runc", "tini-static")
    built = ("kubernetes", "debian.tar", "busybox.tar")
    kernel_features = ("overlay mounts", "bridges", "control groups")
    settings = {"backend": "kubernetes"}

    def prepare(self):
        self.variables = {
            "KUBECONFIG": f"{self.directory}/kubeconfig",
            "KUBECACHEDIR": f"{self.directory}/kubectl-cache",
        }

    def started(self):
        self.add_client(CACHE / "kubernetes/bin/kubectl", ["--net"])

    def __call__(self, *args, **options):
        return self.call("kubectl", *args, **options)
