"""The server: one session, whose backend the settings chose before the model had a say."""

import asyncio
import itertools
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult, InputRequiredResult

from hermes_core import __version__
from hermes_core.mcp import consent
from hermes_core.mcp.offering import offer
from hermes_core.mcp.order import Order, overtaking
from hermes_core.sessions import Session
from hermes_core.sessions.awaiting import await_in_thread
from hermes_core.tools import Tools
from hermes_core.wire import well_formed
from hermes_sdk import HermesError

_HEARTBEAT_SECONDS = 5


def create_server(session: Session, max_output: int, *, raw_output: bool = False) -> MCPServer:
    return _Server(Tools(session, max_output, raw_output=raw_output, approve=consent.approves))


class _Server(MCPServer):
    def __init__(self, tools: Tools) -> None:
        super().__init__(
            "hermes-terminal", version=__version__, instructions=tools.instructions(), log_level="WARNING"
        )
        self._hermes_tools = tools
        self._order = Order()
        offer(self, tools)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        heartbeat = asyncio.create_task(_heartbeat(context))
        try:
            return await self._order.call(name, lambda: self._call(name, arguments, context))
        finally:
            heartbeat.cancel()

    async def _call(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None
    ) -> CallToolResult | InputRequiredResult:
        # The SDK drops unknown arguments, so a model would believe that its `backend` or `workdir` was used.
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := arguments.keys() - known):
                raise ToolError(
                    f"{name} has no argument {min(unknown)}. It takes: {', '.join(known) or 'none'}."
                )
        consent.asked_about.set(await await_in_thread(lambda: self._hermes_tools.session.backend))
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as crash:
            # The SDK hides the text of exceptions that it does not know. Ours are written to be read.
            if isinstance(crash.__cause__, HermesError):
                notices = await await_in_thread(self._hermes_tools.notices)
                lines = [well_formed(str(crash.__cause__)), *notices, *overtaking()]
                raise ToolError("\n".join(lines)) from None
            raise


async def _heartbeat(context: Context[Any, Any] | None) -> None:
    """Progress keeps a client from giving up on a long call, or on one that waits for its turn."""
    for seconds in itertools.count(_HEARTBEAT_SECONDS, _HEARTBEAT_SECONDS):
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        if context:
            await context.report_progress(seconds, message=f"Running for {seconds} s")
