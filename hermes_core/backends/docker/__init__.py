"""Containers, through the docker or the podman command."""

from hermes_core.backends.docker.provider import DockerProvider

__all__ = ["DockerProvider"]
