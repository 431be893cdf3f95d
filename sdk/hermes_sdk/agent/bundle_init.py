"""A backend with its own copy of hermes_sdk. `hermes plugins bundle` copies this file as `__init__.py`.

The packages beside it are imported below this one's name, so that different bundles can share a process.
"""

import builtins
import json
import sys
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

FORMAT = 1


def register(ctx: Any) -> None:
    bundle = json.loads(Path(__file__).with_name("bundle.json").read_text(encoding="utf-8"))
    if bundle["version"] != FORMAT:
        raise ValueError("bundle.json does not belong to this bundle; run `hermes plugins bundle` again")
    native_host = getattr(ctx, "hosts_hermes_sdk", False)
    sys.meta_path.insert(0, _Importer({*bundle["packages"], *([] if native_host else ["hermes_sdk"])}))
    module, _, attribute = bundle["target"].partition(":")
    plugin = reduce(getattr, filter(None, attribute.split(".")), import_module(f"{__name__}.{module}"))
    if native_host:
        ctx.register_native_plugin(plugin)
        return
    manifest = import_module(f"{__name__}.hermes_sdk.manifest").Manifest.of(bundle["manifest"], ctx.plugin_id)
    import_module(f"{__name__}.hermes_sdk.agent.registration").register_plugin(ctx, plugin, manifest)


class _Importer:
    """Gives the bundled modules an `import` that finds the bundled packages first."""

    def __init__(self, packages: set[str]) -> None:
        self._packages = packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{__name__}.") else None
        if spec and spec.origin and spec.origin.endswith(".py"):
            spec.loader = _Loader(name, spec.origin)
            spec.loader_state = {**vars(builtins), "__import__": self._import}
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if name == "hermes_core" and not level:  # all that a plugin takes from there is the SDK's
            name = "hermes_sdk"
        top = name.partition(".")[0]
        if level or top not in self._packages:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{__name__}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{__name__}.{top}"]


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = module.__spec__ and module.__spec__.loader_state
        super().exec_module(module)
