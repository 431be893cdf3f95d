"""A download through the allowlist's proxy and through an exposed port, against a direct one, on acmebox."""

import os
import resource
import sys
from unittest.mock import patch

from benchmarks.measuring import medians, scratch_machine, timer
from hermes_core import open_session
from tests.support.network import LISTED, site
from tests.support.plugins import install_example
from tests.support.ports import connect

MEGABYTES = 200
DOWNLOAD = """import sys, urllib.request
answer, size = urllib.request.urlopen(sys.argv[1]), 0
while piece := answer.read(1 << 20):
    size += len(piece)
print(size)"""


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    with (
        scratch_machine() as machine,
        patch.object(sys, "path", [str(machine.site), *sys.path]),
        site(machine.root / "site") as server,
    ):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[name]
        install_example(machine, "acmebox")
        for name, megabytes in (("usual", MEGABYTES), ("large", 10 * MEGABYTES)):
            with open(server.directory / name, "wb") as file:
                file.truncate(megabytes * 10**6)
        rule = {"terminal.network": "allowlist", "terminal.network_allow": [LISTED]}
        shared = {"plugins.entries.acmebox.settings.network": True}
        with (
            open_session("acmebox", settings=rule) as confined,
            open_session("acmebox", settings=shared) as direct,
        ):

            def download(session, name="usual"):
                done = session.exec(["python3", "-c", DOWNLOAD, f"http://{LISTED}:{server.port}/{name}"])
                assert int(done.stdout) == (server.directory / name).stat().st_size

            confined.run(f"truncate -s {MEGABYTES}MB page")
            confined.jobs.wait(confined.jobs.start("python3 -m http.server 8000").id, 30, pattern="Serving")

            def from_port():
                with connect(confined.expose(8000), b"GET /page HTTP/1.0\r\n\r\n") as client:
                    assert sum(map(len, iter(lambda: client.recv(1 << 20), b""))) > MEGABYTES * 10**6

            trials = {
                "proxy": lambda: download(confined),
                "direct": lambda: download(direct),
                "port": from_port,
            }
            seconds = medians({name: timer(action) for name, action in trials.items()}, 5)
            rates = {name: MEGABYTES / value for name, value in seconds.items()}
            target, before = min(50, rates["direct"] / 3), peak_megabytes()
            download(confined, "large")
    print(f"{MEGABYTES} MB  [target {target:.0f} MB/s: {'met' if rates['proxy'] >= target else 'MISSED'}]")
    print("    " + "; ".join(f"{name} {rate:.0f} MB/s" for name, rate in rates.items()))
    print(f"{10 * MEGABYTES} MB through the proxy add {peak_megabytes() - before:.1f} MB to our peak memory")


if __name__ == "__main__":
    main()
