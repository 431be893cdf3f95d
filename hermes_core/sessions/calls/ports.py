"""A session's exposed ports. They follow it from one sandbox to the next, and never create one."""

import threading
from functools import partial

from hermes_core.sessions.operations import Operation, Operations
from hermes_core.sessions.sandboxes.lifecycle import Lifecycle, session_closed
from hermes_core.sessions.sandboxes.sandbox import OpenSandbox
from hermes_sdk import InputError, QuotaError
from hermes_sdk._waiting import cancel_of
from hermes_sdk.ports import ExposedPort, PortStream
from hermes_sdk.ports.dialling import Dialler
from hermes_sdk.provider import declared_capabilities

MAX_PORTS = 16
_listing = threading.Lock()


def expose(operations: Operations, port: int, cancel: threading.Event | None) -> ExposedPort:
    if isinstance(port, bool) or not isinstance(port, int) or not 0 < port < 65536:
        raise InputError(f"{port!r} is not a port.", hint="Give a whole number from 1 to 65535.")
    lifecycle = operations.lifecycle

    def listen(sandbox: OpenSandbox) -> ExposedPort:
        _dialler(sandbox).require()
        with _listing:
            earlier = operations.exposed.get(port)
            if not earlier or earlier.closed:
                if sum(not each.closed for each in operations.exposed.values()) >= MAX_PORTS:
                    raise QuotaError(f"A session can expose {MAX_PORTS} ports.", hint="Close one of them.")
                tell = partial(_tell, lifecycle)
                operations.exposed[port] = ExposedPort(port, partial(_dial, lifecycle), tell)
            exposed = operations.exposed[port]
        if lifecycle.closed:  # meanwhile, and so without this port
            exposed.close()
            raise session_closed()
        return exposed

    operation = Operation("file", "expose a port", cancel_of(cancel), f"expose {port}", "expose_port")
    return operations.perform(operation, listen)


def _dialler(sandbox: OpenSandbox) -> Dialler:
    return Dialler(sandbox.environment, declared_capabilities(sandbox.plan.backend.provider))


def _dial(lifecycle: Lifecycle, port: int) -> PortStream:
    def dial() -> PortStream:
        if not (sandbox := lifecycle.sandbox):
            raise ConnectionRefusedError
        return _dialler(sandbox).dial(port)

    with lifecycle:
        return lifecycle.visit(dial)


def _tell(lifecycle: Lifecycle, notice: str) -> None:
    if notice not in lifecycle.notices:
        lifecycle.notices.append(notice)
