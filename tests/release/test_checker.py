"""The checks of the surface fail for what breaks a caller, and for nothing else."""

import asyncio
import sys
from enum import StrEnum
from types import ModuleType
from typing import Literal

import pytest
import typer
import yaml
from fastapi import FastAPI
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, create_model

import hermes_core
import hermes_sdk.host
from tests.release import door_surface, python_surface
from tests.release.signatures import broken_calls


@pytest.mark.parametrize(
    ("released", "current", "problems"),
    [
        ("f(a, b=)", "f(a)", ["no longer takes b"]),
        ("f(a)", "f(z)", ["no longer takes a", "now requires z"]),
        ("f(a, b=)", "f(a, c=, b=)", ["no longer takes b at position 2"]),
        ("f(a, b=)", "f(a, *, b=)", ["no longer takes b at position 2"]),
        ("f(a)", "f(a, /)", ["no longer takes a by name"]),
        ("f(a=)", "f(a)", ["now requires a"]),
        ("f(a)", "f(a, *, b)", ["now requires b"]),
        ("f(*, a=)", "f(**more)", ["no longer takes a"]),
        ("f(*rest, **more)", "f()", ["no longer takes *rest", "no longer takes **more"]),
        ("f()", "async f()", ["has become async"]),
        ("async f()", "f()", ["is no longer async"]),
        ("f(a, *, b)", "f(a=, c=, *, d=, b=)", []),
        ("f(a, /, *, b=)", "f(z, b=)", []),
        ("f(**more)", "f(a=, **others)", []),
    ],
)
def test_a_signature_may_only_widen(released, current, problems):
    assert list(broken_calls(released, current)) == problems


LIBRARY = """
__all__ = ["Box", "Error", "make"]
class Error(ValueError): ...
class Handle:
    def stop(self, force=False): ...
class Base: ...
class Box(Base):
    def __init__(self, size=1):
        self.cwd = "/"
    def run(self, command: str, timeout=None): ...
def make(name): ...
"""
RUN = "    def run(self, command: str, timeout=None): ...\n"


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ({"def make": "def create"}, ["library.make is gone"]),
        ({', "make"': ""}, ["library.make is not in __all__"]),
        ({"def make(name): ...": "make = 1"}, ["library.make() can no longer be called"]),
        ({"self.cwd": "self._cwd"}, ["library.Box.cwd is gone"]),
        ({'self.cwd = "/"': "pass\n    def cwd(self): ..."}, ["library.Box.cwd has become a method"]),
        ({"size=1": ""}, ["library.Box() no longer takes size"]),
        ({", timeout=None": ""}, ["library.Box.run() no longer takes timeout"]),
        ({"(ValueError)": "(Exception)"}, ["library.Error is no longer a builtins.ValueError"]),
        ({"def stop": "def end"}, ["box.handle.stop is gone"]),
        ({RUN: "", "Base: ...\n": f"Base:\n{RUN}"}, []),
        ({'self.cwd = "/"': "pass\n    cwd = property(lambda self: '/')"}, []),
        ({"command: str, timeout=None": "command: bytes, timeout=5, user=None"}, []),
        ({"class Handle:": "class Renamed:", "class Base:": "Handle = Renamed\nclass Base:"}, []),
    ],
)
def test_a_library_may_be_rearranged_but_not_cut(monkeypatch, changes, lost):
    def load(source):
        module = ModuleType("hermes_library")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(source, vars(module))
        return {"library": module}, {"library.Box": module.Box(), "box.handle": module.Handle()}

    monkeypatch.setattr(python_surface, "OUR_MODULES", ["library"])
    source = LIBRARY
    for old, new in changes.items():
        assert old in source
        source = source.replace(old, new)
    assert list(python_surface.losses(python_surface.describe(*load(LIBRARY)), *load(source))) == lost


def test_names_taken_from_the_real_code_are_missed(release, machine, monkeypatch):
    surface = yaml.safe_load((release / "surface.yaml").read_text())["python"]
    with python_surface.live_objects(machine) as (modules, instances), monkeypatch.context() as patch:
        before = set(python_surface.losses(surface, modules, instances))
        patch.delattr(hermes_sdk.host, "remove_tree")
        patch.delattr(modules["hermes_constants"], "get_hermes_home")
        patch.setattr(hermes_core.Session, "read_file", lambda self, file: None)
        patch.setattr(type(instances["session.jobs"]), "wait", lambda self, id: None)
        assert set(python_surface.losses(surface, modules, instances)) - before == {
            "hermes_sdk.host.remove_tree is gone",
            "hermes_constants.get_hermes_home is gone",
            "hermes_core.Session.read_file() no longer takes path",
            "hermes_core.Session.read_file() now requires file",
            "session.jobs.wait() no longer takes timeout",
        }


def lost_between(describe, released, current):
    return list(door_surface.losses(dict(describe(*released)), dict(describe(*current))))


def test_a_lost_command_option_or_choice_is_missed():
    def describe(*functions):
        app = typer.Typer(add_completion=False)
        app.callback()(lambda: None)
        for name, function in zip(("run", "stop"), functions, strict=False):
            app.command(name)(function)
        return door_surface.commands_of(typer.main.get_command(app), "x")

    both, one = StrEnum("Both", ["a", "b"]), StrEnum("One", ["a"])

    def run(script: str, cwd: str = "", kind: both = "a"): ...
    def wider(renamed: str = typer.Argument(""), cwd: str = "", kind: str = "a", user: str = ""): ...
    def narrower(script: str, target: str, kind: one = "a"): ...
    def stop(): ...

    assert lost_between(describe, [run, stop], [wider, stop]) == []
    assert lost_between(describe, [run, stop], [narrower]) == [
        "x run has lost --cwd VALUE",
        "x run has lost --kind VALUE=b",
        "x run now requires argument 2",
        "x stop is gone",
    ]


def test_a_lost_route_parameter_or_field_is_missed():
    def describe(*functions):
        app = FastAPI()
        for path, function in zip(("/run", "/stop"), functions, strict=False):
            app.post(path)(function)
        return door_surface.routes_of(app.openapi())

    class Limits(BaseModel):
        memory: int

    old = create_model("Old", command=str, cwd=(str, ""))
    more = create_model("More", command=(str, ""), cwd=(str, ""), limits=(Limits | None, None))
    less = create_model("Less", command=str, user=str)

    def run(body: old, wait: int = 0) -> old: ...
    def wider(body: more, wait: int = 0, extra: int = 0) -> more: ...
    def narrower(body: less) -> less: ...
    def stop(): ...

    assert lost_between(describe, [run, stop], [wider, stop]) == []
    assert lost_between(describe, [run, stop], [narrower]) == [
        "POST /run has lost 200.cwd",
        "POST /run has lost body.cwd",
        "POST /run has lost query wait",
        "POST /run now requires body.user",
        "POST /stop is gone",
    ]


def test_a_lost_tool_or_argument_is_missed():
    def describe(*functions):
        server = MCPServer("x")
        for name, function in zip(("read", "stop"), functions, strict=False):
            server.tool(name)(function)
        return door_surface.tools_of(asyncio.run(server.list_tools()))

    def read(path: str, offset: int = 0, encoding: Literal["a", "b"] = "a"): ...
    def wider(path: str, lines: int = 0, offset: int = 0, encoding: Literal["a", "b", "c"] = "a"): ...
    def narrower(path: str, encoding: Literal["a"]): ...
    def stop(): ...

    assert lost_between(describe, [read, stop], [wider, stop]) == []
    assert lost_between(describe, [read, stop], [narrower]) == [
        "read has lost in.encoding=b",
        "read has lost in.offset",
        "read now requires in.encoding",
        "stop is gone",
    ]
