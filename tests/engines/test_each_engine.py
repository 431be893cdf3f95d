"""One session on each built-in backend's real engine. The engines' other tests are slow."""

import pytest

from tests.support.engines.engines import WHERE, Apptainer, Docker, Sshd
from tests.support.engines.use import User, running, works_throughout

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("kind", [Docker, Apptainer, Sshd], ids=lambda kind: kind.name)
def test_commands_processes_files_and_jobs_work_away_from_the_host(kind, machine, monkeypatch):
    with running(kind) as engine:
        user = User(machine, monkeypatch, engine.settings, engine.environ)
        user.set(**{"container_cpu": 0, "container_memory": 0} if kind is Apptainer else {})
        with user.session() as session:
            assert session.run(f"test -e {machine.home}").exit_code == 1
            works_throughout(session, session.run(WHERE).output.strip())
