"""A public callable can be used from its docstring and the public modules alone."""

import inspect
import re
import sys
import tomllib
import typing
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec

import pytest

from tests.support.machine import REPO

DOCUMENTED = [
    "hermes_sdk",
    "hermes_sdk.cloud",
    "hermes_sdk.files",
    "hermes_sdk.hookspecs",
    "hermes_sdk.host",
    "hermes_sdk.jobs",
    "hermes_sdk.manifest",
    "hermes_sdk.ports",
    "hermes_sdk.scope",
    "hermes_sdk.sync",
    "hermes_sdk.testing",
    "hermes_sdk.traits",
    "hermes_core",
]
EXPORTING = [*DOCUMENTED, "hermes_core.config"]


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).partition(".")[0] in ("hermes_core", "hermes_sdk")


def exports(module_names):
    modules = map(import_module, module_names)
    return [getattr(module, name) for module in modules for name in getattr(module, "__all__", ())]


def callables(thing):
    """(name, function, docstring) of a function, or of a class's constructor, methods and properties."""
    if inspect.isfunction(thing):
        yield thing.__name__, thing, thing.__doc__
        return
    for name in dir(thing):
        owner = next((base for base in thing.__mro__ if name in vars(base)), None)
        member = vars(owner)[name] if is_ours(owner) else None
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        member = getattr(member, "__func__", member)
        if not inspect.isfunction(member) or member.__module__ == "typing":
            continue
        if name in ("__init__", "__new__"):
            texts = map(inspect.cleandoc, filter(None, (thing.__doc__, owner.__doc__, member.__doc__)))
            yield thing.__name__, member, "\n".join(texts)
        elif is_ours(member) and (name == "__call__" or not name.startswith("_")):
            yield f"{thing.__name__}.{name}", member, inspect.getdoc(getattr(thing, name))


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [each for each in found if each.name not in ("self", "cls") and not each.name.startswith("_")]


def undescribed(thing):
    for name, function, text in callables(thing):
        sections = re.findall(r"(?m)^(?:Args|Attributes):\n((?: +.*\n?)+)", inspect.cleandoc(text or ""))
        described = re.findall(r"(?m)^ {4}\**(\w+):\s+\S", "".join(sections))
        yield from (f"{name}({each.name})" for each in parameters(function) if each.name not in described)


@cache
def our_class_names():
    files = [*(REPO / "hermes_core").rglob("*.py"), *(REPO / "sdk").rglob("*.py")]
    return {name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text("utf-8"))}


def types_in(annotation, namespace):
    """The project's classes in an annotation. One imported under TYPE_CHECKING comes as its name."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        for word in re.findall(r"(?<![\w.])\w+", annotation):
            if word in namespace:
                # Without the word itself, since an alias may be recursive.
                yield from types_in(namespace[word], {k: v for k, v in namespace.items() if k != word})
            elif word in our_class_names():
                yield word
    elif isinstance(annotation, list):
        for part in annotation:
            yield from types_in(part, namespace)
    elif (origin := typing.get_origin(annotation)) not in (None, typing.Literal):
        yield from types_in([origin, *typing.get_args(annotation)], namespace)
    elif inspect.isclass(annotation) and is_ours(annotation):
        yield annotation


def unexported(thing):
    classes = [each for each in exports(EXPORTING) if inspect.isclass(each)]
    exported = {*classes, *(each.__name__ for each in classes)}
    for name, function, _ in callables(thing):
        annotations = [each.annotation for each in parameters(function)]
        annotations.append(inspect.signature(function).return_annotation)
        module = sys.modules.get(function.__module__) or sys.modules[thing.__module__]
        for kind in set(types_in(annotations, vars(module))) - exported:
            yield f"{name} names {getattr(kind, '__name__', kind)}"


PUBLIC = [
    pytest.param(thing, id=thing.__name__)
    for thing in dict.fromkeys(filter(callable, exports(DOCUMENTED)))
    if is_ours(thing) and (inspect.isclass(thing) or inspect.isfunction(thing))
]


@pytest.mark.parametrize("module", EXPORTING)
def test_a_public_module_lists_what_it_exports(module):
    assert exports([module])


def test_every_module_of_the_sdk_that_a_page_names_is_checked_here():
    pages = [page for page in (REPO / "docs").rglob("*.md") if page.name != "architecture.md"]
    named = {name for page in pages for name in re.findall(r"hermes_sdk\.[a-z]\w*", page.read_text("utf-8"))}
    # The agent's entry point is named in pyproject.toml, and never imported.
    assert set(filter(find_spec, named)) - set(DOCUMENTED) == {"hermes_sdk.agent"}


def test_built_ins_and_examples_may_import_exactly_the_documented_modules():
    contracts = tomllib.loads((REPO / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    allowed = {rule.split()[-1] for each in contracts for rule in each.get("allowed_imports", ())}
    assert allowed == {name for name in DOCUMENTED if name.startswith("hermes_sdk.")}


@pytest.mark.parametrize("thing", PUBLIC)
def test_every_public_parameter_is_described(thing):
    missing = list(undescribed(thing))
    assert not missing, f"Describe under `Args:` {', '.join(missing)}"


@pytest.mark.parametrize("thing", PUBLIC)
def test_every_type_in_a_public_signature_is_exported(thing):
    hidden = list(unexported(thing))
    assert not hidden, ", ".join(hidden)


def test_a_missing_description_and_a_hidden_type_are_noticed():
    def sample(told: "list[TreeBuilder]", untold: int) -> None:  # noqa: F821
        """Mentions untold: in passing.

        Args:
            told: Described.
        """

    assert list(undescribed(sample)) == ["sample(untold)"]
    assert list(unexported(sample)) == ["sample names TreeBuilder"]
