"""Chooses how to connect to a port inside a sandbox: the vendor's own way, or our relay."""

from collections.abc import Collection
from typing import Protocol, cast

from hermes_sdk._awaiting import OrAsync, awaited
from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import Unsupported
from hermes_sdk.ports.relays import MultiplexedPort, SocketPort, StreamPort, tool_for_ports
from hermes_sdk.processes.multiplexer import Multiplexer
from hermes_sdk.provider import Capability
from hermes_sdk.runtime.streams import StreamRuntime
from hermes_sdk.shell.connection import Connection
from hermes_sdk.shell.stream import Stream

_NO_HALF_CLOSE = (
    "The sandbox has neither perl nor nc, so a server on an exposed port is not told when a client has "
    "finished sending but still waits for the answer. HTTP and WebSockets do not need that."
)


class PortStream(Stream, Protocol):
    """One TCP connection to a server in the sandbox. `close` may come from another thread than `read`."""

    def close_input(self) -> OrAsync:
        """Tells the server that no more is sent. What it answers is still read."""


class NativePorts(Protocol):
    """What an environment has when its provider declares `Capability.PORTS`."""

    def open_port(self, port: int) -> PortStream | OrAsync:
        """Connects to a port on the sandbox's loopback, without making it public.

        Raise `ConnectionRefusedError` when nothing listens there.

        Args:
            port: The port inside the sandbox.
        """


class Dialler:
    def __init__(self, environment: ShellEnvironment, capabilities: Collection[Capability]) -> None:
        self._runtime = runtime_of(environment)
        self._native = cast(NativePorts, environment) if Capability.PORTS in capabilities else None

    def require(self) -> None:
        """Raises `Unsupported` unless `dial` can work. It makes no connection to the server."""
        runtime = self._runtime
        if self._native:
            if not callable(getattr(self._native, "open_port", None)):
                raise self._unsupported(
                    "it declares Capability.PORTS, but has no open_port", "Tell the backend's vendor."
                )
            return
        if not isinstance(runtime, StreamRuntime) or runtime.own_execute:
            raise self._unsupported(
                "it only runs commands to their end",
                "Use a backend that keeps a stream open, such as docker.",
            )
        if runtime.vendor.on_host:
            return
        tool = runtime.open_beside(lambda way: tool_for_ports(way) if isinstance(way, Connection) else "perl")
        if tool == "bash":
            runtime.notice(_NO_HALF_CLOSE)
        elif tool not in ("perl", "nc"):
            raise self._unsupported("its sandbox has no perl", "Use an image with perl; perl-base is enough.")

    def dial(self, port: int) -> PortStream:
        runtime = self._runtime
        if self._native:
            native: PortStream = awaited(self._native.open_port(port))
            return native

        def connect(way: Multiplexer | Connection) -> PortStream:
            if isinstance(way, Multiplexer):
                return MultiplexedPort(way.connect(port))
            return StreamPort(way, port, f"{runtime.vendor.process_tag}.port.", runtime.unfinished)

        if isinstance(runtime, StreamRuntime):
            if runtime.vendor.on_host:
                return SocketPort(port)
            if stream := runtime.open_beside(connect):
                return stream
        raise self._unsupported("it has no relay", "Expose the port again to learn why.")

    def _unsupported(self, cause: str, hint: str) -> Unsupported:
        return Unsupported(f"The {self._runtime.backend} backend cannot expose a port: {cause}.", hint=hint)
