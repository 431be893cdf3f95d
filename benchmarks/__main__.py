"""`make bench`, or `python -m benchmarks [--no-peers] [PART...]`."""

import argparse
import subprocess
import sys

from benchmarks import network, policy, scale, shells, startup, terminals, waiting

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--no-peers", action="store_true", help="leave out hermes-agent and SWE-ReX")


def apart(name):
    return lambda: subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


PARTS = {
    "shells": lambda: shells.main(peers=not arguments.no_peers),
    "mix": lambda: shells.mix(peers=not arguments.no_peers),
    "policy": policy.main,
    "terminals": terminals.main,
    "waiting": waiting.main,
    "network": network.main,
    "startup": startup.main,
    "scale": scale.main,
    "trips": apart("trips"),
    "engines": apart("engines"),
}
parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)}; by default all")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"there is no part called {unknown.pop()}")
for part in arguments.parts or PARTS:
    print(f"\n== {part}", flush=True)
    PARTS[part]()
