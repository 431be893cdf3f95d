"""Correct backends. Each broken one is one of these with a single fault."""

import os
import shutil
import subprocess

import pytest

from hermes_sdk import Capability, SandboxGone, SandboxInfo, StreamEnvironment, TerminalEnvironmentProvider
from tests.support.processes import require_bwrap

TOKEN = "KIT_TEST_TOKEN"
PARALLEL = frozenset({Capability.PARALLEL})


class Shell(StreamEnvironment):
    def start(self, argv):
        return self.spawn(argv)


class Host(TerminalEnvironmentProvider):
    """A live shell on this host."""

    name = "sound"
    is_remote = is_container = False
    strip_env_keys = frozenset({TOKEN})
    environment = Shell

    def create_environment(self, *, cwd, timeout, **kwargs):
        return self.environment(cwd=cwd, timeout=timeout, scope=self.scope)


class Duck:
    """All that the contract asks for, with none of the SDK."""

    def __init__(self, *, cwd, timeout, scope):
        self.cwd, self.timeout, self.environ = cwd, timeout, scope.environ

    def execute(self, command, timeout=None, **kwargs):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        argv, seconds = ["bash", "-c", command], timeout or self.timeout
        try:
            done = subprocess.run(argv, timeout=seconds, env=self.environ, cwd=self.cwd, **streams)
        except subprocess.TimeoutExpired:
            return {"output": "", "exit_code": 124, "returncode": 124}
        code = done.returncode
        return {"output": done.stdout.decode(errors="replace"), "exit_code": code, "returncode": code}

    def cleanup(self):
        pass


class JailEnvironment(StreamEnvironment):
    def diagnose(self, stderr):
        return None if self.provider.disk(self.task_id).exists() else SandboxGone("The sandbox is gone.")

    def teardown(self):
        if not self.persistent:
            self.provider.remove_sandbox(self.task_id)


class Jail(TerminalEnvironmentProvider):
    """A real container, made with bubblewrap."""

    name = "sound"
    is_container = skip_container_guards = session_isolated_when_nonpersistent = True
    strip_env_keys = frozenset({TOKEN})
    cache_path_base = "~/.hermes"
    default_cwd = "~"
    environment = JailEnvironment

    def create_environment(self, *, cwd, timeout, task_id, container_config, **kwargs):
        require_bwrap()
        for directory in ("home", "tmp"):
            (self.disk(task_id) / directory).mkdir(parents=True, exist_ok=True)
        prefix = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        prefix += [
            "--bind",
            f"{self.disk(task_id)}/home",
            "/home",
            "--bind",
            f"{self.disk(task_id)}/tmp",
            "/tmp",
        ]
        prefix += [*self.system(), *self.options()]
        environment = self.environment(
            prefix=[*self.launcher(), *prefix], cwd=cwd, timeout=timeout, scope=self.scope
        )
        environment.provider, environment.task_id = self, task_id
        environment.persistent = container_config["container_persistent"]
        return environment

    def launcher(self):
        return ["env", "-i", "PATH=/usr/bin:/bin", "HOME=/home"]

    def system(self):
        paths = [
            path for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives") if os.path.exists(path)
        ]
        return [word for path in paths for word in ("--ro-bind", path, path)]

    def options(self):
        return []

    def disk(self, task_id):
        return self.scope.state_dir(self.name) / task_id

    def list_sandboxes(self):
        return [SandboxInfo(path.name) for path in self.scope.state_dir(self.name).iterdir()]

    def remove_sandbox(self, task_id):
        shutil.rmtree(self.disk(task_id), ignore_errors=True)


class BusyboxJail(Jail):
    """An image with nothing but busybox: no bash, no Python."""

    def system(self):
        busybox = shutil.which("busybox")
        if not busybox:
            pytest.skip("busybox-static is not installed")
        applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
        links = [
            word for name in applets if name != "busybox" for word in ("--symlink", "busybox", f"/bin/{name}")
        ]
        return ["--ro-bind", busybox, "/bin/busybox", *links]


def variant(base, /, **members):
    """A subclass in which `members` are replaced."""
    return type(base.__name__, (base,), members)
