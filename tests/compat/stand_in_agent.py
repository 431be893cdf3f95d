"""A stand-in for the few parts of Hermes Agent that host a backend. `make interop` uses the real one.

Run as a script, it executes its standard input with `load_directory`, `Context` and `providers` at hand.
"""

import abc
import importlib.util
import json
import os
import sys
import types
from pathlib import Path

providers = {}
settings = json.loads(os.environ.get("STAND_IN_SETTINGS", "{}"))


class Base(abc.ABC):
    @abc.abstractmethod
    def is_available(self): ...


class EnvironmentConnectionError(RuntimeError):
    def __init__(self, reason, *, retry_hint=""):
        super().__init__(f"{reason} {retry_hint}")


class FileFetchError(RuntimeError):
    pass


class Context:
    def __init__(self, plugin_id):
        self.plugin_id = plugin_id

    def get_config(self, key, default=None):
        return settings.get(key, default)

    def register_terminal_environment_provider(self, provider):
        return providers.setdefault(provider.name, provider) if isinstance(provider, Base) else None


def load_directory(path):
    name = f"hermes_plugins.{Path(path).name}"
    spec = importlib.util.spec_from_file_location(
        name, f"{path}/__init__.py", submodule_search_locations=[path]
    )
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.register(Context(Path(path).name))


MODULES = {
    "agent.terminal_env_provider": {"TerminalEnvironmentProvider": Base},
    "agent.secret_scope": {"get_secret": os.environ.get},
    "hermes_cli.config": {"load_config_readonly": dict},
    "hermes_cli.managed_scope": {"managed_config_keys": set},
    "hermes_constants": {"get_hermes_home": lambda: os.environ["HERMES_HOME"]},
    "hermes_plugins": {"__path__": []},
    "tools.environments.base": {
        "EnvironmentConnectionError": EnvironmentConnectionError,
        "FileFetchError": FileFetchError,
    },
    "tools.environments.local": {"build_subprocess_env": dict},
}

if __name__ == "__main__":
    for name, members in MODULES.items():
        vars(sys.modules.setdefault(name, types.ModuleType(name))).update(members)
    exec(sys.stdin.read())
