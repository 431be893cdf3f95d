"""The public Python names: `describe` records them, and `losses` looks a record up in the running code.

Both see the code as a user does: modules by their documented paths, and all else through live objects.
So a type that is only handed out, such as that of `session.jobs`, may move or be renamed.
"""

import ast
import enum
import importlib
import inspect
from contextlib import contextmanager
from dataclasses import fields, is_dataclass

from tests.release.signatures import broken_calls, name_in, signature_text
from tests.support.plugins import directory_plugin, provider_source

OUR_MODULES = ["hermes_sdk", "hermes_core"]
OUR_MODULES += [f"hermes_sdk.{name}" for name in ("agent", "files", "host", "jobs", "sync", "testing")]
AGENT_MODULES = [
    *("agent.memory_provider", "agent.provider_base", "agent.secret_scope", "agent.terminal_env_provider"),
    *("agent.terminal_env_registry", "gateway.status", "hermes_constants"),
    *(f"hermes_cli.{name}" for name in ("config", "config_defaults", "plugins", "plugins_state", "setup")),
    *(f"tools.environments.{name}" for name in ("base", "base_output", "file_sync", "local", "path_utils")),
    *("tools.environments.remote_common", "tools.environments"),
    *("tools.credential_files", "tools.terminal_scope"),
]
# `open_session` takes a Launch, and this is the only place to get one.
SINGLE_NAMES = {"hermes_core.config": ["Launch"]}
ERRORS = [
    *("AuthenticationError", "BackendError", "BackendUnavailable", "CommandRefused", "ConfigError"),
    *("ConnectionLost", "FileError", "HermesError", "InputError", "PluginError", "QuotaError"),
    *("RateLimited", "SandboxGone"),
]
AGENT_ERRORS = ["EnvironmentConnectionError", "FileFetchError"]

# Plugins of Hermes Agent use its underscored names, so those count. These are only our own helpers.
NOT_PROMISED = {
    "agent.terminal_env_registry": "_key _providers",
    "hermes_cli.config": "_leaves",
    "hermes_cli.plugins.PluginContext": "() loading native not_hosted providers serve unhosted unload "
    "variables",
    "hermes_cli.plugins.PluginState": "()",
    "hermes_sdk.testing.ProviderConformance": "pytest_generate_tests test_conformance",
    "session.jobs": "retire",
    "tools.credential_files": "_SHARED_CACHES _files _mount",
    "tools.environments.base": "_unset_line",
    "tools.environments.base.BaseEnvironment": "_abc_impl _cwd_script _run_to_end _snapshot_script",
}

PROBE = f"""
import importlib

from agent.provider_base import ProviderBase
from tools.environments.base import BaseEnvironment
from tools.environments.local import LocalEnvironment
from {__name__} import inside_a_plugin
{provider_source("probe", registration="")}
class AgentProvider(ProviderBase):
    name = "agent"
    def is_available(self): ...
    def create_environment(self, **arguments): ...

class Environment(BaseEnvironment):
    def cleanup(self): ...

def register(ctx):
    ctx.register_terminal_environment_provider(Provider())
    inside_a_plugin.update(
        import_module=importlib.import_module,
        ctx=ctx,
        provider=AgentProvider(),
        base=Environment("/", 1),
        local=LocalEnvironment(),
    )
"""
inside_a_plugin = {}
_GONE = object()


@contextmanager
def live_objects(machine):
    """The modules and the classes' instances, each by the name under which it is recorded."""
    import hermes_core as core
    import hermes_sdk as sdk
    from hermes_sdk.files import Files

    class OneShot(sdk.OneShotEnvironment):
        def run(self, command, timeout): ...

    class Provider(sdk.TerminalEnvironmentProvider):
        name = "provider"

        def create_environment(self, **arguments): ...

    directory_plugin(machine, "probe", PROBE)
    stream = sdk.StreamEnvironment(prefix=["env"], cwd=str(machine.work))
    with core.open_session("probe") as session:
        try:
            modules = {name: importlib.import_module(name) for name in (*OUR_MODULES, *SINGLE_NAMES)}
            modules |= {name: inside_a_plugin["import_module"](name) for name in AGENT_MODULES}
            base = modules["tools.environments.base"]
            job = session.jobs.start("true")
            stream.execute("export A=1")
            instances = {
                **{f"hermes_sdk.{name}": getattr(sdk, name)("message") for name in ERRORS},
                **{
                    f"tools.environments.base.{name}": getattr(base, name)("message") for name in AGENT_ERRORS
                },
                "hermes_core.Result": session.run("true"),
                "hermes_core.Session": session,
                "hermes_sdk.OneShotEnvironment": OneShot(),
                "hermes_sdk.ShellEnvironment": OneShot(),
                "hermes_sdk.StreamEnvironment": stream,
                "hermes_sdk.TerminalEnvironmentProvider": Provider(),
                "hermes_sdk.files.Files": Files(stream),
                "agent.provider_base.ProviderBase": inside_a_plugin["provider"],
                "tools.environments.local.LocalEnvironment": inside_a_plugin["local"],
                "hermes_cli.plugins.PluginContext": inside_a_plugin["ctx"],
                "tools.environments.base.BaseEnvironment": inside_a_plugin["base"],
                "environment.state()": stream.state(),
                "session.explain()": session.explain("true"),
                "session.jobs": session.jobs,
                "session.jobs.read()": session.jobs.read(job.id),
                "session.jobs.start()": job,
                "session.scope": session.scope,
            }
            yield modules, instances
        finally:
            stream.cleanup()
            if local := inside_a_plugin.pop("local", None):
                local.cleanup()


def describe(modules, instances):
    """Each module and class with what it `has`, the `calls` that it takes, and the classes that it `is`."""
    surface, classes = {}, {}
    for path, module in modules.items():
        names = SINGLE_NAMES.get(path) or _promised(path, _names_of(module, path in AGENT_MODULES))
        surface[path] = _entry(module, None, names)
        if hasattr(module, "__all__") and path in OUR_MODULES:
            surface[path]["exports"] = names
            surface[path].pop("has", None)
        for name in names:
            if inspect.isclass(found := getattr(module, name)) and found.__module__.startswith("hermes_"):
                classes.setdefault(found, f"{path}.{name}")
                surface[f"{path}.{name}"] = classes[found]  # replaced below, unless it is a second name
    for cls, path in classes.items():
        surface[path] = _class_entry(path, cls, instances.get(path), classes)
    for path in sorted(instances.keys() - surface.keys()):
        surface[path] = _class_entry(path, type(instances[path]), instances[path], classes)
    for path in classes.values():
        for base in filter(surface.get, surface[path].get("is", ())):
            for key in ("has", "calls"):
                surface[path][key] = [x for x in surface[path][key] if x not in surface[base].get(key, ())]
    return {
        path: entry if isinstance(entry, str) else {key: value for key, value in entry.items() if value}
        for path, entry in surface.items()
    }


def losses(surface, modules, instances):
    """What the record promises and the running code lacks, in words."""

    def find(path):
        if path in modules:
            return modules[path]
        module, _, name = path.rpartition(".")
        if module in modules or module == "builtins":
            return getattr(modules.get(module) or importlib.import_module(module), name, _GONE)
        return type(instances[path]) if path in instances else _GONE

    for path, entry in surface.items():
        if (owner := find(path)) is _GONE:
            yield f"{path} is gone"
        elif isinstance(entry, str):
            if owner is not find(entry):
                yield f"{path} is no longer {entry}"
        else:
            bases = entry.get("is", ())
            for base in bases:
                if find(base) is not _GONE and not issubclass(owner, find(base)):
                    yield f"{path} is no longer a {base}"
            for name in entry.get("exports", ()):
                if name not in getattr(owner, "__all__", ()):
                    yield f"{path}.{name} is not in __all__"
            inherited = [surface[base] for base in reversed(bases) if base in surface]
            yield from _lost_members(path, [*inherited, entry], owner, instances.get(path))


def _lost_members(path, entries, owner, instance):
    names = {name for entry in entries for key in ("has", "exports") for name in entry.get(key, ())}
    calls = {name_in(text): text for entry in entries for text in entry.get("calls", ())}
    # A subclass has a constructor of its own, which is in its own entry.
    if text := entries[-1].get("made by"):
        for problem in broken_calls(text, signature_text("", _constructor(owner), unbound=True)):
            yield f"{path}() {problem}"
    for name in sorted({*names, *calls}):
        if not (hasattr(owner, name) or name in _fields(owner) or hasattr(instance, name)):
            yield f"{path}.{name} is gone"
        elif name in calls:
            current = _call_text(owner, instance, name)
            if name == "__exit__":  # only `with` calls it
                continue
            if name == "arun" and current != calls[name]:  # it passed all on to `run`, and may now name it
                calls[name] = f"async a{calls['run']}"
            for problem in broken_calls(calls[name], current) if current else ["can no longer be called"]:
                yield f"{path}.{name}() {problem}"
        elif inspect.isclass(owner) and name not in _fields(owner) and _is_method(owner, name):
            yield f"{path}.{name} has become a method"


def _names_of(module, underscored):
    if hasattr(module, "__all__"):
        return list(module.__all__)
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names += [target.id for target in getattr(node, "targets", None) or [node.target]]
        elif isinstance(node, ast.ImportFrom):
            names += [alias.name for alias in node.names if alias.asname == alias.name]
    return [name for name in names if underscored or not name.startswith("_")]


def _promised(path, names):
    return sorted(set(names) - set(NOT_PROMISED.get(path, "").split()))


def _class_entry(path, cls, instance, classes):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hermes_")]
    names = {*_fields(cls), *getattr(instance, "__dict__", ()), *(name for c in ours for name in vars(c))}
    if issubclass(cls, enum.Enum):
        names = set(cls.__members__)
    private = "__" if path.endswith(".BaseEnvironment") else "_"
    names = {name for name in names if not name.startswith(private) or name in ("__enter__", "__exit__")}
    bases = [
        classes.get(base) or f"builtins.{base.__name__}"
        for base in cls.__mro__[1:-1]
        if base in classes or base.__module__ == "builtins"
    ]
    entry = {"is": bases}
    importable = classes.get(cls) == path and _promised(path, ["()"])
    if importable and not issubclass(cls, enum.Enum) and not getattr(cls, "_is_protocol", False):
        entry["made by"] = signature_text("", _constructor(cls), unbound=True)
    return entry | _entry(cls, instance, _promised(path, names))


def _entry(owner, instance, names):
    is_call = _is_method if inspect.isclass(owner) else lambda _, n: inspect.isfunction(getattr(owner, n))
    calls = [name for name in names if name not in _fields(owner) and is_call(owner, name)]
    return {
        "has": [name for name in names if name not in calls],
        "calls": [_call_text(owner, instance, name) for name in calls],
    }


def _constructor(cls):
    written = (f for f in (cls.__init__, cls.__new__) if inspect.isfunction(f))
    return next(written, (lambda self, *args: None) if issubclass(cls, Exception) else (lambda self: None))


def _fields(owner):
    return {
        *vars(owner).get("_fields", ()),
        *(f.name for f in (fields(owner) if is_dataclass(owner) else ())),
    }


def _is_method(cls, name):
    found = inspect.getattr_static(cls, name, None)
    return inspect.isfunction(found) or isinstance(found, classmethod | staticmethod)


def _call_text(owner, instance, name):
    if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, name, None)):
        return signature_text(name, getattr(owner, name), unbound=True)
    found = getattr(owner if instance is None else instance, name)
    return signature_text(name, found) if callable(found) else None
