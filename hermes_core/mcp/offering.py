"""Each of the tools, in the form that the MCP SDK reads: a function with an annotated signature."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import Field

from hermes_core.mcp import consent
from hermes_core.mcp.order import overtaking
from hermes_core.sessions.awaiting import await_in_thread
from hermes_core.tools import NAMES, Tools, describe
from hermes_core.tools.jobs import LONGEST_WAIT
from hermes_sdk.shell.request import STOP_SECONDS

_HINTS = {
    **dict.fromkeys(
        ("read_file", "job_output", "job_screen", "job_list"), ToolAnnotations(read_only_hint=True)
    ),
    **dict.fromkeys(("write_file", "expose_port"), ToolAnnotations(idempotent_hint=True)),
}
_RANGES: dict[str, dict[str, Any]] = {
    "timeout": {"gt": 0},
    "offset": {"ge": 0},
    "start_line": {"ge": 1},
    "max_lines": {"ge": 1},
    "wait": {"ge": 0, "le": LONGEST_WAIT},
    "port": {"ge": 1, "le": 65535},
}


def offer(server: MCPServer, tools: Tools) -> None:
    questions = consent.questions(tools)
    for name in NAMES:
        tool = getattr(tools, name)
        function = _function(tool, questions.get(name))
        server.add_tool(function, name, description=describe(tool).text, annotations=_HINTS.get(name))


def _function(tool: Callable[..., Any], ask: Callable[..., consent.Question] | None) -> Callable[..., Any]:
    async def call(**arguments: Any) -> Any:
        if ask:
            consent.answered.set(arguments.pop("answer"))
        # The SDK's own threads are few, and cannot be cancelled. No callback of ours blocks, and the next
        # call must not begin before this one has stopped.
        result = await await_in_thread(lambda: tool(**arguments), patience=STOP_SECONDS)
        result.notices.extend(overtaking())
        return result

    signature, told = inspect.signature(tool), describe(tool).arguments
    parameters = [
        each.replace(
            annotation=Annotated[each.annotation, Field(description=told[name], **_RANGES.get(name, {}))]
        )
        for name, each in signature.parameters.items()
    ]
    if ask:
        answer = Annotated[consent.Answer, Resolve(ask)]
        parameters.append(inspect.Parameter("answer", inspect.Parameter.KEYWORD_ONLY, annotation=answer))
    call.__name__ = tool.__name__
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call
