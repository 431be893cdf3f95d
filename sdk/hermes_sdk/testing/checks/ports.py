"""A server in the sandbox can be reached from the host, over our relay or the backend's own way."""

import os
import shlex
import socket
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hermes_sdk.errors import Unsupported
from hermes_sdk.ports import ExposedPort
from hermes_sdk.ports.dialling import Dialler
from hermes_sdk.provider import Capability
from hermes_sdk.testing.check import Failure, Group, Skip, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial

checks = Group(
    "ports",
    fix="Pass every byte on as it comes, in both directions, and keep connections apart. "
    "With Capability.PORTS, that is the work of what `open_port` returns.",
)

# It listens on the sandbox's loopback alone, echoes, and says "end" once its input has ended.
_SERVER = r"""
use Socket; $SIG{CHLD} = "IGNORE"; alarm 600;
socket S, AF_INET, SOCK_STREAM, 0; bind S, sockaddr_in(0, INADDR_LOOPBACK) or die $!; listen S, 64;
open F, ">", "port.new"; print F "$$ ", (sockaddr_in getsockname S)[0]; close F; rename "port.new", "port";
while (1) {
  accept C, S or next;
  if (!fork) { select C; $| = 1; print while sysread C, $_, 65536; print "end"; exit }
  close C;
}
"""


def _dialler(trial: Trial, box: TrialSandbox) -> Dialler:
    dialler = Dialler(box.shell, trial.capabilities)
    try:
        box.call(dialler.require, "preparing a port")
    except Unsupported as refusal:
        if Capability.PORTS in trial.capabilities:
            raise Failure("a port can be exposed", refusal.message) from None
        raise Skip(refusal.message) from None
    return dialler


@contextmanager
def _exposed_server(trial: Trial) -> Iterator[tuple[TrialSandbox, ExposedPort]]:
    box = trial.sandbox()
    dialler, told = _dialler(trial, box), list[str]()
    if not box.holds("perl -MSocket -e1 2>/dev/null"):
        raise Skip("The sandbox has no perl, which the kit's server needs.")
    box.expect(f"perl -e {shlex.quote(_SERVER)} </dev/null >log 2>&1 &")
    require(box.eventually(lambda: box.holds("[ -s port ]")), "a server starts", "it wrote no port")
    pid, port = box.output("cat port").split()
    try:
        with ExposedPort(int(port), dialler.dial, told.append) as exposed:
            yield box, exposed
    except OSError as error:
        raise Failure("the server answers", " ".join(told) or repr(error)) from None
    finally:
        box.run(f"kill {int(pid)}; wait {int(pid)} 2>/dev/null")


def _connect(box: TrialSandbox, exposed: ExposedPort) -> socket.socket:
    return socket.create_connection(("127.0.0.1", exposed.host_port), box.patience)


def _require_answer(client: socket.socket, expected: bytes, what: str) -> None:
    with client.makefile("rb", buffering=0) as reader:
        answer = b""
        while len(answer) < len(expected) and (piece := reader.read(len(expected) - len(answer))):
            answer += piece
    got = show(answer) if len(answer) < 100 else f"{len(answer)} bytes, with the CRC {zlib.crc32(answer)}"
    require(answer == expected, what, got)


@checks.add()
def exact_bytes(trial: Trial) -> None:
    """A server on the sandbox's loopback gets and gives every byte, with no wait for more."""
    with _exposed_server(trial) as (box, exposed), _connect(box, exposed) as client:
        for piece in (b"?", bytes(range(256)), os.urandom(100_000)):
            client.sendall(piece)
            _require_answer(client, piece, f"{len(piece)} bytes come back as they were sent")


@checks.add()
def half_close(trial: Trial) -> None:
    """A client that has finished sending still gets the server's answer."""
    with _exposed_server(trial) as (box, exposed), _connect(box, exposed) as client:
        client.sendall(b"the ")
        client.shutdown(socket.SHUT_WR)
        _require_answer(client, b"the end", "the server sees the end of its input, and answers")


@checks.add()
def many_connections(trial: Trial) -> None:
    """Eight connections that are open at once each get their own answer."""
    with _exposed_server(trial) as (box, exposed), ExitStack() as stack:
        clients = [stack.enter_context(_connect(box, exposed)) for _ in range(8)]
        for number, client in enumerate(clients):
            client.sendall(b"client %d" % number)
        for number, client in reversed(list(enumerate(clients))):
            _require_answer(client, b"client %d" % number, f"connection {number} gets its own answer")


@checks.add(
    fix="Connect before `open_port` returns, and raise ConnectionRefusedError if that fails.",
    needs=Capability.PORTS,
)
def refused(trial: Trial) -> None:
    """With `Capability.PORTS`, `open_port` raises `ConnectionRefusedError` where nothing listens."""
    box = trial.sandbox()
    dialler, told = _dialler(trial, box), list[str]()
    with socket.socket() as unused:  # held, in case the sandbox shares the host's network
        unused.bind(("127.0.0.1", 0))
        with ExposedPort(unused.getsockname()[1], dialler.dial, told.append) as exposed:
            ending = "the connection was accepted"
            try:
                with _connect(box, exposed) as client:
                    client.recv(1)
            except ConnectionResetError:
                ending = told[0] if box.eventually(lambda: told) else "the connection was reset"
    require("nothing listens" in ending, "ConnectionRefusedError", ending)
