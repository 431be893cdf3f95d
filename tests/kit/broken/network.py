"""Backends that declare `Capability.NO_NETWORK`, and do not live up to it."""

from hermes_sdk import Capability
from tests.kit.broken.entry import Broken
from tests.kit.sound import Jail, variant

Declaring = variant(Jail, capabilities={Capability.NO_NETWORK})

BROKEN = [
    Broken(
        "shares the host's network", "network.none", variant(Declaring, options=lambda _: ["--share-net"])
    ),
    Broken("has no name for its loopback", "network.loopback", Declaring),
]
