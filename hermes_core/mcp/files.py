"""The tools that read and write files inside the backend."""

import base64
import codecs
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import Field

from hermes_core.mcp import consent
from hermes_core.mcp.current import Current
from hermes_core.mcp.order import on_a_thread
from hermes_core.sessions import Session
from hermes_core.sessions.file_calls import file_command
from hermes_sdk import InputError

Encoding = Literal["utf-8", "base64"]
FilePath = Annotated[str, Field(description="Absolute, below ~, or relative to the terminal's directory.")]


@dataclass
class FilePart:
    content: str
    encoding: Encoding
    total_bytes: int
    truncated: bool
    next_offset: int
    notices: list[str]


@dataclass
class FileWritten:
    path: str
    total_bytes: int
    notices: list[str]


def add_file_tools(server: MCPServer, session: Session, current: Current) -> None:
    # With `approve`, policy judges a file call as the command that would do the same.
    # Otherwise a model could switch approvals off by writing config.yaml.
    def ask_to_read(path: str, context: Context) -> consent.Question:
        return consent.question(session, context, file_command("cat", path, session.cwd, session.explain))

    def ask_to_write(path: str, context: Context) -> consent.Question:
        return consent.question(session, context, file_command("cat >", path, session.cwd, session.explain))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    @on_a_thread
    def read_file(
        path: FilePath,
        answer: Annotated[consent.Answer, Resolve(ask_to_read)],
        offset: Annotated[int, Field(ge=0, description="The next_offset of the previous call.")] = 0,
    ) -> FilePart:
        """Read a file where the terminal runs. A long one comes in parts, and binary data as base64."""
        max_output = current.max_output
        data = session.read_file(path, offset, max_output + 1, approve=partial(consent.approves, answer))
        size = offset + len(data)
        if len(data) > max_output:
            size = max(size, session.file_size(path))  # a file in /proc claims to be empty
        elif offset and not data:
            size = session.file_size(path)
        content, encoding, used = _part(data, max_output)
        return FilePart(content, encoding, size, used < len(data), offset + used, current.notices())

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True))
    @on_a_thread
    def write_file(
        path: FilePath,
        content: str,
        answer: Annotated[consent.Answer, Resolve(ask_to_write)],
        encoding: Encoding = "utf-8",
    ) -> FileWritten:
        """Create or replace a file where the terminal runs, and the directories above it."""
        try:
            data = content.encode() if encoding == "utf-8" else base64.b64decode(content, validate=True)
        except ValueError as error:
            raise InputError(f"The content is not valid {encoding}: {error}") from error
        session.write_file(path, data, approve=partial(consent.approves, answer))
        return FileWritten(path, len(data), current.notices())


def _part(data: bytes, limit: int) -> tuple[str, Encoding, int]:
    """The content, its encoding, and how many bytes of `data` it holds."""
    try:
        # A character that the limit cuts in two is left for the next part.
        content, used = codecs.utf_8_decode(data[:limit], "strict", len(data) <= limit)
        return content, "utf-8", used
    except UnicodeDecodeError:
        data = data[: limit * 3 // 4]
        return base64.b64encode(data).decode(), "base64", len(data)
