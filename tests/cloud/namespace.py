"""Runs tests in a network namespace that has only loopback, so that no mistake can reach a vendor.

A process with threads cannot enter a user namespace. So a second pytest starts inside one, runs each test
that the first names, and sends the reports back.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.machine import REPO

PIPES = "HERMES_TEST_NAMESPACE_PIPES"
ENTER = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
TOOLS = ("unshare", "ip", "bwrap", "nsenter", "setpriv", "setsid")


def inside():
    return PIPES in os.environ


def only_loopback():
    return len(Path("/proc/net/route").read_text().splitlines()) <= 1


def _environ():
    environ = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy")
        and not name.startswith(("PYTEST_", "MODAL_", "DAYTONA_", "VERCEL_", "SPRITE", "SSL_CERT_"))
    }
    # Nothing here uses TLS, and loading certificates is most of what a new client costs.
    return environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "SSL_CERT_DIR": os.devnull}


@functools.cache
def obstacle():
    """Why this machine cannot run the stand-ins, if it cannot."""
    environ = _environ()
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=environ["PATH"])]:
        return f"the cloud stand-ins need {', '.join(missing)} (util-linux, iproute2, bubblewrap)"
    sandbox = ["bwrap", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    trial = subprocess.run([*ENTER, *sandbox], env=environ, capture_output=True, text=True)
    return f"the cloud stand-ins need user namespaces: {trial.stderr.strip()}" if trial.returncode else None


def _key(item):
    """The same in both processes, unlike a node id, to which xdist adds the group."""
    return item and f"{item.parent.nodeid}::{item.name}"


class Outside:
    """Sends tests to the second pytest."""

    def __init__(self, config):
        self._config = config
        self._scratch = tempfile.TemporaryDirectory(prefix="hermes-cloud-")
        self._log = Path(self._scratch.name, "log")
        their_input, requests = os.pipe()
        replies, their_output = os.pipe()
        with self._log.open("w") as log:
            self._child = subprocess.Popen(
                [
                    *(*ENTER, sys.executable, "-m", "pytest", "tests/cloud", "-p", "no:cacheprovider"),
                    *("--timeout=200", "--continue-on-collection-errors", f"--tb={config.option.tbstyle}"),
                    f"--basetemp={self._scratch.name}/tmp",
                ],
                cwd=REPO,
                env=_environ() | {PIPES: f"{their_input},{their_output}"},
                pass_fds=(their_input, their_output),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        os.close(their_input)
        os.close(their_output)
        self._requests = os.fdopen(requests, "w")
        self._replies = os.fdopen(replies)

    def run(self, item, following):
        print(json.dumps([_key(item), _key(following)]), file=self._requests, flush=True)
        if not (reply := self._replies.readline()):
            pytest.fail(f"The pytest inside the namespace ended:\n{self._log.read_text()[-4000:]}")
        restore = self._config.hook.pytest_report_from_serializable
        reports = [restore(config=self._config, data=data) for data in json.loads(reply)]
        for report in reports:
            report.nodeid = item.nodeid
            if isinstance(report.longrepr, list):  # A skip's tuple, after JSON.
                report.longrepr = tuple(report.longrepr)
        return reports

    def close(self):
        try:
            self._requests.close()
            self._child.wait(60)
        except (BrokenPipeError, subprocess.TimeoutExpired):
            self._child.kill()
            self._child.wait()
        self._replies.close()
        self._scratch.cleanup()


class Inside:
    """A plugin for the second pytest: it runs the tests that it is sent."""

    def pytest_runtest_logreport(self, report):
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        hook = session.config.hook
        items = {_key(item): item for item in session.items}
        requests, replies = map(int, os.environ[PIPES].split(","))
        for descriptor in (requests, replies):
            os.set_inheritable(descriptor, False)
        with os.fdopen(requests) as lines, os.fdopen(replies, "w") as answers:
            for line in lines:
                key, following = json.loads(line)
                self._reports = []
                hook.pytest_runtest_protocol(item=items[key], nextitem=items.get(following))
                data = [
                    hook.pytest_report_to_serializable(config=session.config, report=r) for r in self._reports
                ]
                print(json.dumps(data), file=answers, flush=True)
        return True
