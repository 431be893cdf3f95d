"""The commands, routes and MCP tools, each as a list of words.

A word is an option, an argument, a parameter or a field. A dot leads to what lies inside it, `=` to one of
its choices, and a final `!` says that the caller must give it.
"""

import asyncio
import re
from enum import EnumType
from importlib.metadata import distribution
from typing import Literal, get_args, get_origin

import typer

from hermes_core.cli.app import app
from tests.support.doors import mcp_client, serving


def commands():
    scripts = distribution("hermes-terminal").entry_points.select(group="console_scripts")
    return {script.name: [] for script in scripts} | dict(commands_of(typer.main.get_command(app), "hermes"))


def routes(machine):
    with serving(machine) as gateway:
        pages = {f"GET {path}": [] for path in ("/", "/openapi.json") if gateway.get(path).is_success}
        return pages | dict(routes_of(gateway.get("/openapi.json").json()))


def tools(machine):
    async def listed():
        async with mcp_client(machine) as client:
            return (await client.list_tools()).tools

    return dict(tools_of(asyncio.run(listed())))


def losses(released, current):
    """What a caller of the released doors would miss, in words."""
    for name, words in released.items():
        if name not in current:
            yield f"{name} is gone"
            continue
        old, new = ({word.rstrip("!") for word in each} for each in (words, current[name]))
        for word in sorted(old - new):
            field, is_choice, _ = word.partition("=")
            if not (is_choice and field in new and not _has_choices(field, new)):  # it takes anything now
                yield f"{name} has lost {word}"
        for word in current[name]:
            outer = word.rpartition(".")[0]
            if word.endswith("!") and word not in words and (not outer or outer in old):
                yield f"{name} now requires {word[:-1]}"


def commands_of(command, name):
    words, position = [], 0
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            position += 1
            spellings = [f"argument {position}"]
        else:
            value = "" if parameter.is_flag or parameter.count else " VALUE"
            spellings = [option + value for option in (*parameter.opts, *parameter.secondary_opts)]
        for spelling in spellings:
            words.append(spelling + "!" * parameter.required)
            words += [f"{spelling}.repeated"] * (parameter.multiple or parameter.nargs == -1)
            words += [f"{spelling}={choice}" for choice in _choices(parameter)]
    is_group = hasattr(command, "list_commands")
    yield name, words + ["no subcommand"] * (is_group and command.invoke_without_command)
    for child in command.list_commands(None) if is_group else ():
        yield from commands_of(command.get_command(None, child), f"{name} {child}")


def routes_of(document):
    errors = []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            words = []
            for parameter in operation.get("parameters", ()):
                if parameter["in"] != "path":  # a client never sends the name of one in the path
                    name = f"{parameter['in']} {parameter['name']}"
                    words += [name + "!" * parameter.get("required", False)]
                    words += _inside(name, parameter["schema"], document, given=True)
            if body := operation.get("requestBody"):
                words += ["body" + "!" * body.get("required", False)]
                words += _content("body", body, document, given=True)
            for status, response in operation["responses"].items():
                if status == "default":
                    errors += _content("body", response, document, given=False)
                else:
                    words += [status, *_content(status, response, document, given=False)]
            yield f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}", list(dict.fromkeys(words))
    yield "any error", list(dict.fromkeys(errors))


def tools_of(listed):
    for tool in listed:
        taken, given = tool.input_schema, tool.output_schema or {}
        words = ["in", *_inside("in", taken, taken, given=True), *_inside("out", given, given, given=False)]
        yield tool.name, list(dict.fromkeys(words))


def _choices(parameter):
    kind = parameter.type_descriptor.annotation
    if isinstance(kind, EnumType):
        return [member.value for member in kind]
    return get_args(kind) if get_origin(kind) is Literal else ()


def _has_choices(field, words):
    return any(word.startswith(f"{field}=") for word in words)


def _content(name, message, document, *, given):
    for content in message.get("content", {}).values():
        yield from _inside(name, content.get("schema", {}), document, given=given)


def _inside(name, schema, document, *, given):
    """The fields and choices of a JSON schema. `given` says that the caller supplies the value."""
    if reference := schema.get("$ref"):
        schema = document
        for step in reference.split("/")[1:]:
            schema = schema[step]
    for choice in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{name}={choice}"
    for field, inner in schema.get("properties", {}).items():
        yield f"{name}.{field}" + "!" * (given and field in schema.get("required", ()))
        yield from _inside(f"{name}.{field}", inner, document, given=given)
    alternatives = [inner for key in ("anyOf", "oneOf", "allOf") for inner in schema.get(key, ())]
    for inner in (*alternatives, schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _inside(name, inner, document, given=given)
