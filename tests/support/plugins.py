"""Puts plugins on a test's machine. In-process tests add `monkeypatch.syspath_prepend(machine.site)`."""

import shutil
import tomllib

import yaml

from tests.support.machine import REPO, write

NATIVE = "hermes_terminal.plugins"
AGENT = "hermes_agent.plugins"

BY_HOOK = """
from hermes_sdk import hookimpl

@hookimpl
def hermes_terminal_providers():
    return [Provider()]
"""

BY_REGISTER = """
def register(ctx):
    ctx.register_terminal_environment_provider(Provider())
"""


def provider_source(backend, *, registration=BY_HOOK, **members):
    """A backend that runs on the host with BACKEND set to its name. `members` become class attributes."""
    attributes = "".join(f"    {name} = {value!r}\n" for name, value in {"name": backend, **members}.items())
    return f"""
from hermes_sdk import StreamEnvironment, TerminalEnvironmentProvider

class Provider(TerminalEnvironmentProvider):
    default_cwd = "~"
{attributes}
    def create_environment(self, *, cwd, timeout, **kwargs):
        prefix = ["env", "BACKEND=" + self.name]
        return StreamEnvironment(prefix=prefix, cwd=cwd, timeout=timeout, scope=self.scope)
{registration}"""


def install_plugin(
    machine, name, source_code, manifest=None, *, group=NATIVE, module=None, target=None, files=None
):
    """Lays out a package and its dist-info as pip does. `manifest` is YAML text or a dict."""
    module = module or f"hermes_backend_{name.replace('-', '_')}"
    package = _package(machine.site / module, source_code, manifest, files)
    _dist_info(machine, module, {group: {name: target or module}})
    return package


def directory_plugin(machine, name, source_code, manifest=None, *, enabled=True, files=None, home=None):
    """A plugin in `plugins/NAME`. Enabling it edits config.yaml, so write that file first."""
    home = home or machine.home
    manifest = manifest or {"name": name.rpartition("/")[2], "version": "1.0", "kind": "backend"}
    package = _package(home / "plugins" / name, source_code, manifest, files)
    if enabled:
        enable(home, name)
    return package


def install_example(machine, name):
    """Installs a copy of `examples/NAME` with the entry points of its pyproject.toml."""
    example = REPO / "examples" / name
    module = f"hermes_backend_{name}"
    project = tomllib.loads((example / "pyproject.toml").read_text())["project"]
    _dist_info(machine, module, project["entry-points"])
    return shutil.copytree(example / "src" / module, machine.site / module, dirs_exist_ok=True)


def enable(home, name):
    path = home / "config.yaml"
    config = (yaml.safe_load(path.read_text()) if path.exists() else None) or {}
    config.setdefault("plugins", {}).setdefault("enabled", []).append(name)
    path.write_text(yaml.safe_dump(config))


def _package(directory, source_code, manifest, files):
    if source_code is not None:
        write(directory / "__init__.py", source_code)
    if manifest is not None:
        write(directory / "plugin.yaml", manifest if isinstance(manifest, str) else yaml.safe_dump(manifest))
    for name, text in (files or {}).items():
        write(directory / name, text)
    return directory


def _dist_info(machine, module, groups):
    directory = machine.site / f"{module}-1.0.dist-info"
    write(directory / "METADATA", f"Metadata-Version: 2.1\nName: {module.replace('_', '-')}\nVersion: 1.0\n")
    sections = (
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
        for group, points in groups.items()
    )
    write(directory / "entry_points.txt", "\n".join(sections))
    write(directory / "RECORD", "")
