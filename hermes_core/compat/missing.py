"""Finds the names of Hermes Agent that a plugin's source uses and we lack, before any of them fails."""

import ast
import importlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hermes_core.compat.importing import AGENT_PACKAGES, MODULES


def missing_names(files: Iterable[Path]) -> list[str]:
    """Phrases such as `import of tools.terminal_tool`. Runs none of the plugin's code."""
    trees = list(_parsed(files))
    defined = {name for tree in trees for name in _defined(tree)}
    missing: set[str] = set()
    for tree in trees:
        imports = list(_imports(tree))
        aliases = {alias: meaning for alias, meaning, _ in imports}
        used = {name for *_, name in imports} | {_dotted(node, aliases) for node in ast.walk(tree)}
        missing.update(f"import of {gap}" for name in used if name and (gap := _look_up(name)[1]))
        missing.update(_missing_methods(tree, aliases, defined))
    return sorted(missing)


def _parsed(files: Iterable[Path]) -> Iterator[ast.Module]:
    for file in files:
        # A file that cannot be read fails with a better message when it is imported.
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(file.read_bytes())
            yield tree


def _imports(tree: ast.Module) -> Iterator[tuple[str, str, str]]:
    """For each import from the agent: the name that it binds, what that stands for, and what it needs."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for name in node.names:
                if (top := name.name.partition(".")[0]) in AGENT_PACKAGES:
                    yield name.asname or top, name.name if name.asname else top, name.name
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for name in node.names:
                dotted = f"{node.module}.{name.name}".removesuffix(".*")
                if dotted.partition(".")[0] in AGENT_PACKAGES:
                    yield name.asname or name.name, dotted, dotted


def _dotted(node: ast.AST, aliases: dict[str, str]) -> str:
    """The agent's full name for an expression such as `file_safety.x`, or nothing."""
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value, aliases)
        return owner and f"{owner}.{node.attr}"
    return aliases.get(node.id, "") if isinstance(node, ast.Name) else ""


def _look_up(name: str) -> tuple[object, str]:
    """The module or the module's member that a name leads to, or else the first part of it that we lack."""
    parts, found = name.split("."), None
    for depth, part in enumerate(parts, 1):
        prefix = ".".join(parts[:depth])
        try:
            found = importlib.import_module(f"{MODULES}.{prefix}")
        except ModuleNotFoundError:
            return (getattr(found, part), "") if hasattr(found, part) else (None, prefix)
    return found, ""


def _defined(tree: ast.Module) -> Iterator[str]:
    """Whatever may be a member of one of the plugin's own classes."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.attr if isinstance(node, ast.Attribute) else node.id


def _missing_methods(tree: ast.Module, aliases: dict[str, str], defined: set[str]) -> Iterator[str]:
    """What a subclass of one of the agent's classes calls on `self` or `super()`, and nobody defines."""
    for subclass in ast.walk(tree):
        if not isinstance(subclass, ast.ClassDef) or len(subclass.bases) != 1:
            continue
        name = _dotted(subclass.bases[0], aliases)
        base = name and _look_up(name)[0]
        if not isinstance(base, type):
            continue
        for node in ast.walk(subclass):
            match node:
                case ast.Call(ast.Attribute(ast.Name("self"), method)) if method not in defined:
                    pass
                case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), method)):
                    pass
                case _:
                    continue
            if not hasattr(base, method):
                yield f"method {name.rpartition('.')[2]}.{method}"
