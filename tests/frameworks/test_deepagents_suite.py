"""LangChain's own checks of a sandbox, on Docker."""

import subprocess

import pytest
from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox
from langchain_tests.integration_tests import sandboxes

from hermes_core.adapters.deepagents import HermesSandbox
from tests.frameworks.support import another_user
from tests.support.engines.workbench import WORKBENCH

# These disagree with this version of deepagents. The last class shows that they fail without us too.
FAIL_ANYWHERE = {
    "test_glob",
    "test_glob_basic_pattern",
    "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class",
    "test_glob_with_directories",
    "test_glob_with_question_mark",
    "test_write_existing_file_fails",
}


@pytest.fixture(autouse=True)
def expected_failures(request):
    if request.node.originalname in FAIL_ANYWHERE:
        request.applymarker(
            pytest.mark.xfail(strict=True, raises=AssertionError, reason="it fails on plain docker exec too")
        )


class TestHermes(sandboxes.SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls, docker, tmp_path_factory):
        with another_user(tmp_path_factory, docker) as user:
            session = user.session(fresh=True)
        with session:
            yield HermesSandbox(session)


class PlainDockerExec(BaseSandbox):
    id = "plain"

    def __init__(self, docker):
        self.environ = docker.environ

    def call(self, *argv, input=b""):
        argv = ["docker", "exec", "--interactive", self.id, *argv]
        return subprocess.run(argv, input=input, env=self.environ, capture_output=True, timeout=120)

    def execute(self, command, *, timeout=None):
        done = self.call("bash", "-c", command)
        return ExecuteResponse((done.stdout + done.stderr).decode(), done.returncode)

    def upload_files(self, files):
        for path, content in files:
            self.call("install", "-D", "-m", "644", "/dev/stdin", path, input=content).check_returncode()
        return [FileUploadResponse(path) for path, _ in files]

    def download_files(self, paths):
        results = {path: self.call("cat", path) for path in paths}
        return [
            FileDownloadResponse(path, None, "permission_denied")
            if done.returncode
            else FileDownloadResponse(path, done.stdout)
            for path, done in results.items()
        ]


class TestPlainDockerExec(sandboxes.SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls, docker):
        docker("run", "--detach", "--init", "--name", PlainDockerExec.id, WORKBENCH, "sleep", "infinity")
        yield PlainDockerExec(docker)
        docker("rm", "--force", PlainDockerExec.id)


for name in dir(TestPlainDockerExec):
    if name.startswith("test_") and name not in {*FAIL_ANYWHERE, "test_write_new_file"}:
        setattr(TestPlainDockerExec, name, None)
