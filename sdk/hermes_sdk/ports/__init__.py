"""Ports inside a sandbox, reached from the host's loopback."""

from hermes_sdk.ports.dialling import NativePorts, PortStream
from hermes_sdk.ports.exposed import ExposedPort

__all__ = ["ExposedPort", "NativePorts", "PortStream"]
