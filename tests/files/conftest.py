"""Every test here runs over each kind of environment, in a sandbox whose home is not the host's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from hermes_sdk import Capability, OneShotEnvironment, StreamEnvironment
from hermes_sdk.adapter import adapt
from hermes_sdk.environment import runtime_of
from hermes_sdk.files import Files


class Sandbox:
    def __init__(self, root):
        self.home, self.tmp, self.work = root / "s", root / "s-tmp", root / "s" / "w"
        self.work.mkdir(parents=True)
        self.tmp.mkdir()
        self.environ = {"HOME": str(self.home), "TMPDIR": str(self.tmp), "PATH": os.environ["PATH"]}

    def run(self, shell, command, timeout, stdin=b""):
        done = subprocess.run(
            [shell, "-c", command],
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.environ,
            cwd=self.work,
            timeout=timeout,
            start_new_session=True,
        )
        return done.stdout, done.returncode

    def leftovers(self):
        return [*self.tmp.rglob(".hermes-[pj]*"), *self.home.rglob(".hermes-[pj]*")]


class WithStdin(OneShotEnvironment):
    def __init__(self, sandbox, shell):
        super().__init__(cwd="~/w")
        self.sandbox, self.shell = sandbox, shell

    def run(self, command, timeout, stdin=b""):
        return self.sandbox.run(self.shell, command, timeout, stdin)


class TextOnly(WithStdin):
    def run(self, command, timeout):
        output, code = self.sandbox.run(self.shell, command, timeout)
        return output.decode(errors="replace"), code


class WithFileApi(TextOnly):
    max_file_bytes = 4 << 20

    async def write_file(self, path, data):
        Path(path).write_bytes(data)

    async def read_file(self, path):
        return Path(path).read_bytes()


class Bare:
    """A plugin's environment that swallows cwd and stdin_data."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def execute(self, command, timeout=None, **kwargs):
        output, code = self.sandbox.run("bash", command, timeout)
        return {"output": output.decode(errors="replace").strip(), "returncode": code}

    def cleanup(self):
        pass


@pytest.fixture
def sandbox(machine):
    return Sandbox(machine.root)


@pytest.fixture(scope="session")
def busybox_path(tmp_path_factory):
    if not shutil.which("busybox"):
        pytest.skip("busybox is not installed")
    directory = tmp_path_factory.mktemp("busybox")
    subprocess.run([shutil.which("busybox"), "--install", "-s", directory], check=True)
    return directory


@pytest.fixture(params=["live", "dash", "busybox", "bare"])
def kind(request):
    return request.param


@pytest.fixture
def environment(request, kind, sandbox):
    if kind == "live":
        variables = [f"{name}={value}" for name, value in sandbox.environ.items()]
        environment = StreamEnvironment(prefix=["env", "-i", *variables], cwd="~/w")
    elif kind == "dash":
        environment = TextOnly(sandbox, "dash")
    elif kind == "native":
        environment = adapt(
            WithFileApi(sandbox, "sh"), cwd="~/w", timeout=180, capabilities={Capability.FILES}
        )
    elif kind == "busybox":
        sandbox.environ["PATH"] = str(request.getfixturevalue("busybox_path"))
        environment = WithStdin(sandbox, "sh")
    else:
        environment = adapt(Bare(sandbox), cwd="~/w", timeout=180)
    yield environment
    environment.cleanup()


@pytest.fixture
def files(environment):
    return Files(environment)


@pytest.fixture
def calls(environment, monkeypatch):
    """The scripts that are run in the environment."""
    seen, runtime = [], runtime_of(environment)
    start = runtime.exec
    monkeypatch.setattr(runtime, "exec", lambda request: seen.append(request.command) or start(request))
    return seen
