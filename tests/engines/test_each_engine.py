"""One session on each real engine. It is all that `make test` asks of them, since they are slow."""

import pytest

from tests.support.engines.engines import DEBIAN, WHERE, Apptainer, Docker, Kubernetes, Podman, Sshd
from tests.support.engines.use import User, running, works_throughout
from tests.support.plugins import install_example

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("kind", [Docker, Podman, Apptainer, Sshd, Kubernetes], ids=lambda kind: kind.name)
def test_commands_processes_files_and_jobs_work_away_from_the_host(kind, machine, monkeypatch):
    with running(kind) as engine:
        user = User(machine, monkeypatch, engine.settings, engine.environ)
        if kind is Kubernetes:
            install_example(machine, "kubernetes")
            monkeypatch.syspath_prepend(machine.site)
            entry = {"settings": {"image": DEBIAN, "cpu_request": 0.01, "memory_request": 16}}
            user.config["plugins"] = {"enabled": ["kubernetes"], "entries": {"kubernetes": entry}}
        user.set(**{"container_cpu": 0, "container_memory": 0} if kind is Apptainer else {})
        with user.session() as session:
            assert session.run(f"test -e {machine.home}").exit_code == 1
            works_throughout(session, session.run(WHERE).output.strip())
