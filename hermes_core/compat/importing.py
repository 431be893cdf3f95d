"""Gives a plugin's modules an `import` of their own, so that nobody else sees Hermes Agent's names."""

import builtins
import importlib
import os
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import count
from types import ModuleType
from typing import Any

from hermes_core.compat.host import active_host

AGENT_PACKAGES = {"agent", "gateway", "hermes_cli", "hermes_constants", "tools"}
MODULES = "hermes_core.compat.modules"

_hosted: set[str] = set()
_directories: set[str] = set()
_numbers = count(1)


def import_directory(name: str, directory: str) -> ModuleType:
    """Always a new package: two profiles, or two revisions, share no module."""
    package = f"hermes_plugin_{next(_numbers)}_" + re.sub(r"\W", "_", name)
    _directories.add(directory)
    _host([package])
    file = os.path.join(directory, "__init__.py")
    loader = _Loader(package, file)
    spec = spec_from_file_location(package, file, loader=loader, submodule_search_locations=[directory])
    assert spec is not None
    module = sys.modules[package] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[package]
        raise
    return module


def import_installed(module: str, packages: Iterable[str]) -> ModuleType:
    _host({module.partition(".")[0], *packages} - AGENT_PACKAGES)
    return importlib.import_module(module)


def _host(packages: Iterable[str]) -> None:
    _hosted.update(packages)
    importlib.invalidate_caches()
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    """Finds a hosted package's modules as Python would, and changes only their loader."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in _hosted:
            return None
        for finder in sys.meta_path:
            if finder is not _Finder and (spec := finder.find_spec(name, path, target)):
                if spec.origin and spec.origin.endswith(".py"):
                    spec.loader = _Loader(name, spec.origin)
                return spec
        return None


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        # Functions take their builtins from the module, so this covers the imports inside them too.
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
) -> ModuleType:
    top = name.partition(".")[0]
    if level == 0 and top in AGENT_PACKAGES:
        module = _agent_module(name)
        for member in fromlist or ():
            if member != "*" and not hasattr(module, member):
                _agent_module(f"{name}.{member}")
        return module if fromlist else _agent_module(top)
    if level == 0 and top not in sys.modules and _beside_plugin(top):
        _hosted.add(top)
    module = builtins.__import__(name, globals, locals, fromlist, level)
    return _IMPORTLIB.get(module.__name__, module) if top == "importlib" and level == 0 else module


def _beside_plugin(top: str) -> bool:
    """Some plugins put their own directory on `sys.path`, and import their modules by bare names."""
    own = [
        path for path in sys.path if any(f"{path}/".startswith(f"{root}/") for root in _directories.copy())
    ]
    return bool(own) and PathFinder.find_spec(top, own) is not None


def _agent_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"{MODULES}.{name}")
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith(MODULES):
            raise
    if host := active_host():
        host.context.not_hosted(f"import of {name}")
    raise ModuleNotFoundError(
        f"{name} is a part of Hermes Agent that hermes-terminal does not provide", name=name
    )


def _import_module(name: str, package: str | None = None) -> ModuleType:
    return (
        _agent_module(name)
        if name.partition(".")[0] in AGENT_PACKAGES
        else importlib.import_module(name, package)
    )


def _find_spec(name: str, package: str | None = None) -> ModuleSpec | None:
    try:
        return find_spec(f"{MODULES}.{name}" if name.partition(".")[0] in AGENT_PACKAGES else name, package)
    except ModuleNotFoundError:
        if name.partition(".")[0] in AGENT_PACKAGES:
            return None
        raise


class _Overlay(ModuleType):
    """A standard module with a few members replaced."""

    def __init__(self, name: str, **members: object) -> None:
        super().__init__(name)
        vars(self).update(members)

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules[self.__name__], name)


_UTIL = _Overlay("importlib.util", find_spec=_find_spec)
_IMPORTLIB: dict[str, ModuleType] = {
    "importlib": _Overlay("importlib", import_module=_import_module, util=_UTIL),
    "importlib.util": _UTIL,
}
