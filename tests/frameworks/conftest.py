"""These tests run in each framework's own virtualenv: `make test-frameworks`."""

import atexit
import os
import runpy
import tempfile
from pathlib import Path

import pytest

from tests.frameworks.support import OFFLINE, as_user
from tests.support.engines.use import running
from tests.support.engines.workbench import WorkbenchDocker

# Before any framework is imported.
descriptor, ATTEMPTS = tempfile.mkstemp(prefix="ht-attempts-")
os.close(descriptor)
atexit.register(os.unlink, ATTEMPTS)
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
os.environ.update(
    HERMES_TEST_ATTEMPTS=ATTEMPTS,
    HARBOR_TELEMETRY="0",
    LANGSMITH_TRACING="false",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    OPENAI_AGENTS_DISABLE_TRACING="1",
)
runpy.run_path(str(OFFLINE / "sitecustomize.py"))


@pytest.fixture(autouse=True)
def nothing_tries_to_reach_a_host():
    yield
    attempts = Path(ATTEMPTS).read_text()
    Path(ATTEMPTS).write_text("")
    assert not attempts


@pytest.fixture(scope="session")
def docker():
    with running(WorkbenchDocker) as engine:
        yield engine


@pytest.fixture
def on_docker(docker, machine, monkeypatch):
    before = docker("ps", "--all", "--quiet")
    yield as_user(machine, monkeypatch, docker)
    assert docker("ps", "--all", "--quiet") == before, "a container was left"


@pytest.fixture
def on_acmebox(machine, monkeypatch):
    return as_user(machine, monkeypatch)
