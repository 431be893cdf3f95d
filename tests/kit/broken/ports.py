"""Backends whose own way to a port is faulty."""

from types import SimpleNamespace

from hermes_sdk import Capability
from hermes_sdk.ports.relays import SocketPort
from tests.kit.broken.entry import Broken
from tests.kit.sound import Host, Shell, variant


def with_ports(open_port):
    environment = variant(Shell, open_port=lambda self, port: open_port(port))
    return variant(Host, environment=environment, capabilities={Capability.PORTS})


def as_text(self, data):
    SocketPort.write(self, data.decode(errors="replace").encode())


def closing_the_last():
    opened = []

    def open_port(port):
        while opened:
            opened.pop().close()
        opened.append(stream := SocketPort(port))
        return stream

    return open_port


def connecting_later(port):
    return SimpleNamespace(read=bytes, write=len, close_input=int, close=int)


BROKEN = [
    Broken(
        "carries a port's data as text", "ports.exact_bytes", with_ports(variant(SocketPort, write=as_text))
    ),
    Broken(
        "closes both directions with one",
        "ports.half_close",
        with_ports(variant(SocketPort, close_input=SocketPort.close)),
    ),
    Broken("has one tunnel at a time", "ports.many_connections", with_ports(closing_the_last())),
    Broken("takes a refusal for an empty answer", "ports.refused", with_ports(connecting_later)),
]
