"""Puts an engine, and a user of it, into a test."""

import json
import os
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from hermes_core import open_session
from hermes_core.config import Launch, resolve
from hermes_core.plugins import discover
from hermes_core.sessions.backend import bind_backend
from hermes_sdk import ProviderScope
from tests.support.engines.engines import WHERE
from tests.support.engines.requirements import missing, refused
from tests.support.machine import wait_until, write


def marks(engine_class):
    return [pytest.mark.engine, pytest.mark.slow, pytest.mark.xdist_group(engine_class.name)]


@contextmanager
def running(engine_class):
    """Skips where the engine cannot run. With HERMES_TEST_REQUIRE_ENGINES=1 only the kernel may be why."""
    if reason := missing(engine_class.programs, engine_class.built):
        if os.environ.get("HERMES_TEST_REQUIRE_ENGINES") == "1":
            pytest.fail(f"{engine_class.name} is required, but {reason}", pytrace=False)
        pytest.skip(f"{engine_class.name}: {reason}")
    if reason := refused(engine_class.kernel_features):
        warnings.warn(
            f"{engine_class.name} is not tested: {reason}", stacklevel=1
        )  # printed even without -ra
        pytest.skip(f"{engine_class.name}: {reason}")
    with engine_class() as engine:
        yield engine


def scope_for(engine, home, settings=None, **terminal):
    """For a provider that is used without the core, as by the conformance kit."""
    environ = {"HOME": str(home), **engine.environ}
    return ProviderScope(
        terminal={**engine.settings, **terminal},
        settings=settings or {},
        environ=environ,
        secret=environ.get,
        home=home,
    )


def works_throughout(session, expected):
    """Processes, commands, files and jobs agree about the directory, the user and the home."""
    assert session.exec(WHERE).stdout.decode().strip() == expected
    assert session.cwd == expected.split()[0]
    result = session.run(WHERE)
    assert (result.output.strip(), result.notices) == (expected, [])
    session.write_file("/tmp/note", b"kept")
    assert session.read_file("/tmp/note") == b"kept"
    job = session.jobs.wait(session.jobs.start(f"{WHERE} >/tmp/note").id, 120)
    assert (job.exit_code, session.read_file("/tmp/note").decode().strip()) == (0, expected)


def wait_for_client_to_end():
    """A command sent before the client has noticed a loss may have run, and is rightly not repeated."""

    def is_client(pid):
        with suppress(OSError):
            return (
                os.path.samefile(f"/proc/{pid}/cwd", ".")
                and b"--norc" in Path(f"/proc/{pid}/cmdline").read_bytes()
            )

    def children():
        with suppress(OSError):  # a thread has just ended
            return [
                pid
                for task in Path("/proc/self/task").iterdir()
                for pid in (task / "children").read_text().split()
            ]

    wait_until(lambda: (found := children()) is not None and not any(map(is_client, found)), timeout=60)


class User:
    """Someone whose configuration selects the engine. Sandboxes are not kept unless a test asks."""

    def __init__(self, machine, monkeypatch, settings, environ):
        self.machine = machine
        self.told = []
        self.config = {"terminal": {"container_persistent": False, "container_disk": 0}}
        self.set(**settings)
        for name, value in environ.items():
            monkeypatch.setenv(name, value)

    def set(self, **terminal):
        self.config["terminal"].update(terminal)
        write(self.machine.home / "config.yaml", yaml.safe_dump(self.config))

    def pin(self, **terminal):
        write(self.machine.managed / "config.yaml", yaml.safe_dump({"terminal": terminal}))

    def session(self, **options):
        return open_session(notify=self.told.append, **options)

    def run(self, command):
        """The output of a command that succeeds in a new session."""
        with self.session(approve=lambda request: True) as session:
            result = session.run(command)
        assert result.exit_code == 0, result.output
        return result.output

    def provider(self):
        scope = resolve(Launch.capture())
        return bind_backend(scope, discover(scope)).provider

    def sandboxes(self):
        return {found.task_id: found.state for found in self.provider().list_sandboxes()}

    def decision(self, command):
        with self.session() as session:
            return session.explain(command).decision

    def failure(self, **options):
        """What `hermes run` says when it cannot run, having checked that `hermes doctor` says the same."""
        run = self.machine.hermes("run", "touch ran-on-the-host", **options)
        assert (run.returncode, run.stdout) == (125, ""), run.stderr
        assert "Traceback" not in run.stderr
        assert not (self.machine.work / "ran-on-the-host").exists()
        doctor = self.machine.hermes("doctor", "--json", **options)
        [finding] = [row for row in json.loads(doctor.stdout) if row["level"] == "error"]
        said = " ".join(run.stderr.replace("hint:", "").split())
        # A failed probe is the finding's detail, and a failed check its remedy.
        assert any(len(text) > 30 and text in said for text in (finding["detail"], finding["remedy"])), (
            finding
        )
        return said
