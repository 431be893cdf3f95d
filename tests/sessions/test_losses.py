"""A sandbox is kept while it is of use, and whichever call comes next says what was lost with it."""

import time

import pytest

from hermes_core import open_session
from tests.support.machine import wait_until
from tests.support.plugins import directory_plugin, provider_source
from tests.support.processes import alive, kill
from tests.support.recording import Box

READS = {
    "by name": "self.scope.terminal['container_cpu']",
    "from its config": "kwargs['container_config'].get('container_cpu')",
    "as a copy": "{**kwargs['container_config']}",
    "as a variable": "__import__('os').getenv('TERMINAL_CONTAINER_CPU')",
    "as JSON": "__import__('json').dumps(self.scope.terminal)",
}


def change(machine, session, key, value):
    assert machine.hermes("config", "set", f"terminal.{key}", value).returncode == 0
    session.reload()


@pytest.mark.slow
@pytest.mark.parametrize("way", READS)
def test_only_a_setting_that_the_backend_has_read_replaces_its_sandbox(machine, way):
    source = provider_source("reader").replace(
        "return StreamEnvironment", f"{READS[way]}\n        return StreamEnvironment"
    )
    directory_plugin(machine, "reader", source)
    with open_session("reader") as session:
        job = session.jobs.start("echo early; sleep 60")
        wait_until(lambda: session.jobs.read(job.id).text)
        if way != "as JSON":
            change(machine, session, "modal_image", "other")
            assert session.run("true").notices == [] and session.jobs.poll(job.id).running
        change(machine, session, "container_cpu", 7)
        assert session.jobs.poll(job.id).running, "a look at a job replaces nothing"
        assert "settings changed" in session.run("true").notices[0]
        assert not session.jobs.poll(job.id).running and session.jobs.read(job.id).text == "early\n"


@pytest.mark.slow
@pytest.mark.parametrize("call", ["run", "exec"])
@pytest.mark.parametrize(
    "daemon", ["env -i setsid sleep 60", "setsid perl -e '$0 = q(x) x 100000; sleep 60'"]
)
def test_a_daemon_that_hides_its_environment_keeps_the_sandbox(machine, daemon, call):
    box = Box(machine, "lifetime_seconds: 1")
    with open_session() as session:
        getattr(session, call)(f"({daemon} >/dev/null 2>&1 & echo $! >pid)")
        pid = int(session.read_file("pid"))
        try:
            time.sleep(2.5)
            assert alive(pid) and not box.events("cleanup")
        finally:
            kill(pid)
        wait_until(lambda: box.events("cleanup"))


def test_a_file_call_says_that_the_files_went_with_the_sandbox(machine):
    box, told = Box(machine, "lifetime_seconds: 1, container_persistent: false"), []
    with open_session(notify=told.append) as session:
        session.write_file("f", "text")
        wait_until(lambda: box.events("cleanup"))
        with pytest.raises(FileNotFoundError, match="without its files"):
            session.read_file("f")
        wait_until(lambda: len(box.events("cleanup")) == 2)
        session.write_file("g", "text")
        assert "without its files" in told[-1] and session.take_notices() == [told[-1]]
        assert session.run("true").notices == []
