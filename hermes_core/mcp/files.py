"""The tools that read and write files inside the backend."""

import base64
import codecs
import posixpath
from dataclasses import dataclass
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import Field

from hermes_core.mcp import consent
from hermes_core.sessions import Session
from hermes_sdk import InputError
from hermes_sdk.shell.quoting import quote_path

Encoding = Literal["utf-8", "base64"]
FilePath = Annotated[str, Field(description="Absolute, below ~, or relative to the terminal's directory.")]


@dataclass
class FilePart:
    content: str
    encoding: Encoding
    total_bytes: int
    truncated: bool
    next_offset: int


@dataclass
class FileWritten:
    path: str
    total_bytes: int


def add_file_tools(server: MCPServer, session: Session, max_output: int) -> None:
    # Policy judges commands, so a file tool is judged as the command that would do the same.
    # Otherwise a model could switch approvals off by writing config.yaml.
    def as_command(verb: str, path: str) -> str:
        whole = path if path.startswith("~/") else posixpath.join(session.cwd, path)
        return f"{verb} {quote_path(whole)}"

    def ask_to_read(path: str, context: Context) -> consent.Question:
        return consent.question(session, context, as_command("cat", path))

    def ask_to_write(path: str, context: Context) -> consent.Question:
        return consent.question(session, context, as_command("cat >", path))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def read_file(
        path: FilePath,
        answer: Annotated[consent.Answer, Resolve(ask_to_read)],
        offset: Annotated[int, Field(ge=0, description="The next_offset of the previous call.")] = 0,
    ) -> FilePart:
        """Read a file where the terminal runs. A long one comes in parts, and binary data as base64."""
        consent.require(session, answer, as_command("cat", path))
        return _part(session.read_file(path), offset, max_output)

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True))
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
        consent.require(session, answer, as_command("cat >", path))
        session.write_file(path, data)
        return FileWritten(path, len(data))


def _part(data: bytes, offset: int, limit: int) -> FilePart:
    chunk = data[offset : offset + limit]
    encoding: Encoding = "utf-8"
    try:
        # A character that the limit cuts in two is left for the next part.
        content, used = codecs.utf_8_decode(chunk, "strict", offset + limit >= len(data))
    except UnicodeDecodeError:
        chunk = chunk[: limit * 3 // 4]
        content, used, encoding = base64.b64encode(chunk).decode(), len(chunk), "base64"
    return FilePart(content, encoding, len(data), offset + used < len(data), offset + used)
