"""The tools that run commands, in the foreground and in the background."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import Field

from hermes_core.mcp import consent
from hermes_core.mcp.current import Current
from hermes_core.mcp.order import on_a_thread
from hermes_core.sessions import Result, Session
from hermes_core.wire import well_formed
from hermes_sdk.jobs import JobInfo
from hermes_sdk.shell.quoting import quote_path

Command = Annotated[str, Field(description="A bash command or script.")]
Directory = Annotated[str | None, Field(description="The directory for this command alone.")]
Seconds = Annotated[float | None, Field(gt=0, description="Seconds until the command is stopped.")]


@dataclass
class JobProgress:
    output: str
    next_offset: int
    more_output: bool
    running: bool
    exit_code: int | None
    notices: list[str]


@dataclass
class JobList:
    jobs: list[JobInfo]
    notices: list[str]


def add_command_tools(server: MCPServer, session: Session, current: Current) -> None:
    def ask(command: str, cwd: str | None, context: Context) -> consent.Question:
        return consent.question(session, context, f"cd {quote_path(cwd)}\n{command}" if cwd else command)

    @server.tool()
    @on_a_thread
    def terminal(
        command: Command,
        answer: Annotated[consent.Answer, Resolve(ask)],
        timeout: Seconds = None,
        cwd: Directory = None,
        stdin: str | None = None,
    ) -> Result:
        """Run a shell command and wait for it. The directory and variables carry over to the next call.

        There is no terminal to answer prompts. Long output keeps its start and its end.
        Use job_start for servers and other long work.
        """
        approve = partial(consent.approves, answer)
        result = session.run(command, timeout, cwd, stdin, approve=approve, max_output=current.max_output)
        result.notices.extend(current.correction())
        return Result(**well_formed(result.as_dict()))

    @server.tool()
    @on_a_thread
    def job_start(
        command: Command, answer: Annotated[consent.Answer, Resolve(ask)], cwd: Directory = None
    ) -> JobInfo:
        """Start a shell command in the background, with the terminal's directory and variables."""
        job = session.jobs.start(command, cwd=cwd, approve=partial(consent.approves, answer))
        return replace(job, notices=(*job.notices, *current.notices()))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    @on_a_thread
    def job_output(
        id: str,
        offset: Annotated[int, Field(ge=0, description="The next_offset of the previous call.")] = 0,
        wait: Annotated[float, Field(ge=0, le=50, description="Seconds to wait for the job to end.")] = 0,
    ) -> JobProgress:
        """Read a background job's state and the next part of its output."""
        job = session.jobs.wait(id, timeout=wait) if wait else session.jobs.poll(id)
        part = session.jobs.read(id, offset=offset, limit=current.max_output)
        more = part.next_offset < job.output_bytes
        return JobProgress(part.text, part.next_offset, more, job.running, job.exit_code, current.notices())

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    @on_a_thread
    def job_list() -> JobList:
        """List the background jobs."""
        return JobList(session.jobs.list(), current.notices())

    @server.tool()
    @on_a_thread
    def job_kill(id: str) -> JobInfo:
        """Stop a background job and all that it started."""
        job = session.jobs.kill(id)
        return replace(job, notices=(*job.notices, *current.notices()))
