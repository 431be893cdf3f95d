"""`make bench`, or `python -m benchmarks [--no-peers] [PART...]`."""

import argparse
import subprocess
import sys

from benchmarks import network, policy, scale, shells, startup, terminals, waiting

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "parts", nargs="*", help="shells, policy, terminals, waiting, network, startup, scale, engines; or all"
)
parser.add_argument("--no-peers", action="store_true", help="leave out hermes-agent and SWE-ReX")
arguments = parser.parse_args()

PARTS = {
    "shells": lambda: shells.main(peers=not arguments.no_peers),
    "policy": policy.main,
    "terminals": terminals.main,
    "waiting": waiting.main,
    "network": network.main,
    "startup": startup.main,
    "scale": scale.main,
    "engines": lambda: subprocess.run([sys.executable, "-m", "benchmarks.engines"], check=True),
}
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"there is no part called {unknown.pop()}")
for part in arguments.parts or PARTS:
    print(f"\n== {part}", flush=True)
    PARTS[part]()
