"""A backend that declares `Capability.NO_NETWORK` has none. The kit's own listener is the only target."""

import dataclasses
import socket
import struct
from contextlib import ExitStack, suppress
from functools import partial

from hermes_sdk.errors import Unsupported
from hermes_sdk.ports.inlet import Inlet
from hermes_sdk.provider import Capability
from hermes_sdk.testing.check import Group, NotTried, Skip, require
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial

checks = Group(
    "network",
    fix="Create the sandbox with its network off whenever `self.scope.offline` is true, whatever your own "
    "settings say. Or take Capability.NO_NETWORK out of `capabilities`.",
    needs=Capability.NO_NETWORK,
)

_CONNECTORS = {
    "perl -MIO::Socket -e1": "perl -MIO::Socket -e 'IO::Socket::INET->new(shift) or exit 1' {}:{}",
    "command -v nc": "nc -w 2 {} {} </dev/null",
    "command -v bash": "bash -c ': </dev/tcp/{}/{}'",
}


def _offline(trial: Trial) -> TrialSandbox:
    scope = dataclasses.replace(trial.scope, terminal={**trial.scope.terminal, "network": "allowlist"})
    return trial.started(provider=trial.bind(scope))


def _connect(box: TrialSandbox, host: str, port: int) -> bool:
    for test, command in _CONNECTORS.items():
        if box.holds(f"{test} >/dev/null 2>&1"):
            return bool(box.run(command.format(host, port), box.short_timeout + 3)["exit_code"] == 0)
    raise NotTried("The sandbox has no perl, nc or bash to connect with.")


def _gateways(box: TrialSandbox) -> list[str]:
    rows = [line.split() for line in box.run("cat /proc/net/route")["output"].splitlines()[1:]]
    numbers = {int(row[2], 16) for row in rows if len(row) > 7}
    return [socket.inet_ntoa(struct.pack("<I", number)) for number in numbers - {0}]


@checks.add()
def none(trial: Trial) -> None:
    """With `Capability.NO_NETWORK`, an offline sandbox cannot reach a listener on the host."""
    box = _offline(trial)
    gateways, listeners = _gateways(box), []
    with ExitStack() as stack:
        for address in ("127.0.0.1", *gateways):
            with suppress(OSError):  # another machine's address, which the kit leaves alone
                listeners.append(stack.enter_context(socket.create_server((address, 0))))
        for listener in listeners:
            address, port = listener.getsockname()
            _connect(box, address, port)
            listener.setblocking(False)
            try:
                listener.accept()[0].close()
            except BlockingIOError:
                continue
            require(False, f"no connection to the host's {address}", "the kit's listener accepted one")
    if len(listeners) <= len(gateways):
        raise NotTried(
            f"The sandbox has a route through {gateways[0]}, where the kit cannot listen. "
            "Check that your service blocks it."
        )


@checks.add("full", fix="Keep the sandbox's loopback up, and give it an /etc/hosts that names localhost.")
def loopback(trial: Trial) -> None:
    """With `Capability.NO_NETWORK`, an offline sandbox reaches its own `localhost`, and so the proxy."""
    box, accepted = _offline(trial), list[object]()
    try:
        inlet = box.call(partial(Inlet, box.runtime, accepted.append), "opening a port")
    except Unsupported as lack:
        raise Skip(f"The backend can serve `none` but no allowlist: {lack.message}.") from None
    try:
        reached = _connect(box, "localhost", inlet.port) and box.eventually(lambda: accepted)
        require(bool(reached), "a connection to localhost arrives", "it failed")
    finally:
        inlet.close()
