"""The server: one session, whose backend the settings chose before the model had a say."""

from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult, InputRequiredResult

from hermes_core import __version__
from hermes_core.mcp.commands import add_command_tools
from hermes_core.mcp.files import add_file_tools
from hermes_core.sessions import Session
from hermes_core.wire import well_formed
from hermes_sdk import HermesError


def create_server(session: Session, max_output: int) -> MCPServer:
    server = _Server(
        "hermes-terminal",
        version=__version__,
        instructions=well_formed(session.prompt_hints()),
        log_level="WARNING",
    )
    add_command_tools(server, session, max_output)
    add_file_tools(server, session, max_output)
    return server


class _Server(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        # The SDK drops unknown arguments, so a model would believe that its `backend` or `workdir` was used.
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := arguments.keys() - known):
                raise ToolError(
                    f"{name} has no argument {min(unknown)}. It takes: {', '.join(known) or 'none'}."
                )
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as crash:
            # The SDK hides the text of exceptions that it does not know. Ours are written to be read.
            if isinstance(crash.__cause__, HermesError):
                raise ToolError(well_formed(str(crash.__cause__))) from None
            raise
