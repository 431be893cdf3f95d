"""Plugins of our own in Hermes Agent's style, one for each habit of the published ones.

Each runs its commands on the host, in a directory of its own.
"""

import textwrap

from tests.support.plugins import directory_plugin

_SOURCE = """
import os, subprocess, tempfile
from agent.terminal_env_provider import TerminalEnvironmentProvider

def environment_class():
    from tools.environments.base import BaseEnvironment
    from tools.environments.base_output import _popen_bash

    class Base(BaseEnvironment):
        def __init__(self, cwd, timeout):
            super().__init__(cwd=cwd, timeout=timeout)
            self.start()

        def start(self):
            self.init_session()

        def get_temp_dir(self):
            return os.environ["HOME"]

        def _run_bash(self, cmd_string, *, login=False, timeout=120, stdin_data=None):
            return _popen_bash(["bash", "-c", cmd_string], stdin_data)

        def cleanup(self):
            pass

    class Environment(Base):
{environment}
    return Environment

class Provider(TerminalEnvironmentProvider):
    name = {backend!r}
    is_container = False
    default_cwd = "~"
    strip_env_keys = frozenset({{"BOX_TOKEN"}})

    def is_available(self):
        return True

    def create_environment(self, *, cwd, timeout, image=None, **kwargs):
        if type(timeout) is not int or image != "":
            raise ValueError("takes a whole timeout and no image")
        return environment_class()(os.path.expanduser(cwd), timeout)
{provider}

def register(ctx):
    ctx.register_terminal_environment_provider(Provider())
{register}
"""


def agent_plugin(machine, *, environment="pass", provider="", register="", backend="box", **options):
    """The three texts are added to the environment class, the provider class and `register`."""
    source = _SOURCE.format(
        backend=backend,
        environment=textwrap.indent(textwrap.dedent(environment), " " * 8),
        provider=textwrap.indent(textwrap.dedent(provider), " " * 4),
        register=textwrap.indent(textwrap.dedent(register), " " * 4),
    )
    return directory_plugin(machine, options.pop("name", "box"), source, **options)


HABITS = {
    "overrides_steps": {
        "environment": """
            class Script(str):
                pass

            def execute(self, command, cwd="", **kwargs):
                assert type(kwargs.get("timeout", 1)) is int
                return super().execute(command, cwd, **kwargs)

            def init_session(self):
                self.prepared = 0
                super().init_session()
                assert self._snapshot_ready and not self.prepared

            def _before_execute(self):
                self.prepared += 1

            def _wrap_command(self, command, cwd):
                return self.Script(super()._wrap_command(command, cwd))

            def _run_bash(self, cmd_string, *, login=False, **kwargs):
                assert login or (self.prepared and isinstance(cmd_string, self.Script))
                return super()._run_bash(cmd_string, login=login, **kwargs)
        """
    },
    "never_calls_init_session": {"environment": "def start(self): pass"},
    "threaded_handle_and_heredoc": {
        "environment": """
            _stdin_mode = "heredoc"

            def _run_bash(self, cmd_string, *, login=False, timeout=120, stdin_data=None):
                from tools.environments.base import _ThreadedProcessHandle
                assert stdin_data is None
                process = super()._run_bash(cmd_string)
                finish = lambda: (process.communicate()[0], process.returncode)
                return _ThreadedProcessHandle(finish, process.kill)
        """
    },
    "own_handle": {
        "environment": """
            class Handle:
                def __init__(self, process):
                    self.stdout = (line for line in process.stdout)
                    self.poll, self.kill, self.wait = process.poll, process.kill, process.wait

            def _run_bash(self, cmd_string, **kwargs):
                return self.Handle(super()._run_bash(cmd_string, **kwargs))
        """
    },
    "local_environment": {
        "provider": """
            def create_environment(self, *, cwd, timeout, **kwargs):
                from tools.environments.local import LocalEnvironment
                return LocalEnvironment(cwd, timeout)
        """
    },
    "no_base_class_and_other_names": {
        "name": "vendor-sandbox",
        "backend": "my-box",
        "manifest": {"name": "vendor-sandbox", "kind": "backend", "requires_hermes": ">=99.0"},
        "provider": """
            def create_environment(self, *, cwd, timeout, **kwargs):
                from .inner.environment import Bare
                return Bare()
        """,
        "files": {
            "inner/__init__.py": "",
            "inner/environment.py": """
                import subprocess
                from hermes_constants import get_real_home

                class Bare:
                    def execute(self, command, timeout=None, **kwargs):
                        done = subprocess.run(
                            ["bash", "-c", command], cwd=get_real_home(), timeout=timeout, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                        )
                        return {"output": done.stdout, "returncode": done.returncode}

                    def cleanup(self):
                        pass
            """,
        },
    },
}
