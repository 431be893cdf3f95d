"""A session as the backend of a deepagents agent."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, Concatenate, ParamSpec, TypeVar

from hermes_core.adapters.common import as_text, finished, needing_framework, time_limit
from hermes_core.sessions import Session
from hermes_core.sessions.awaiting import await_in_thread
from hermes_core.sessions.calls.file_calls import file_command
from hermes_sdk import BackendError, CommandRefused, ConnectionLost, HermesError, InputError

with needing_framework("deepagents"):
    from deepagents.backends import protocol
    from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
    from deepagents.backends.sandbox import BaseSandbox

__all__ = ["HermesSandbox"]

P = ParamSpec("P")
T = TypeVar("T")

_in_a_file_tool = ContextVar("in_a_file_tool", default=False)
_LONGEST_ANSWER = 16 << 20
_FILE_ERRORS = {
    FileNotFoundError: protocol.FILE_NOT_FOUND,
    PermissionError: protocol.PERMISSION_DENIED,
    IsADirectoryError: protocol.IS_DIRECTORY,
    NotADirectoryError: protocol.INVALID_PATH,
    InputError: protocol.INVALID_PATH,
}


def _file_tool(
    method: Callable[Concatenate[Any, P], T], result: Callable[..., T], judged_as: str = ""
) -> Callable[Concatenate[Any, P], T]:
    """deepagents' file tools are scripts that go through `execute`, with their path hidden from policy."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call(self: "HermesSandbox", /, *args: P.args, **kwargs: P.kwargs) -> T:
        given = signature.bind(self, *args, **kwargs).arguments
        token = _in_a_file_tool.set(True)
        try:
            if judged_as:
                self._require_allowed(judged_as, given.get("file_path") or given.get("path") or ".")
            return method(self, *args, **kwargs)
        except HermesError as error:
            return result(error=error.message)
        finally:
            _in_a_file_tool.reset(token)

    return call


def _awaited(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """Unlike with deepagents' own threads, cancelling the task stops the call in the sandbox."""

    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound: Callable[P, T] = getattr(self, method.__name__)  # which a subclass may override
        return await await_in_thread(lambda: bound(*args, **kwargs))

    return call


class HermesSandbox(BaseSandbox):
    """Commands run in the session's shell, and file tools beside it. The file tools need `python3` there.

    Args:
        session: An open session. It stays the caller's to close.
    """

    def __init__(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise InputError(
                f"HermesSandbox takes a Session, not {type(session).__name__}.",
                hint="Pass what open_session() gives, or an async session's `.sync`.",
            )
        self.session = session
        self._untold: list[str] = []

    @property
    def id(self) -> str:
        return self.session.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        """Runs a command. It has no exit code if it was stopped, or if the connection was lost meanwhile.

        Args:
            command: Shell code.
            timeout: Seconds. None is terminal.timeout, and 0 is no limit.
        """
        if _in_a_file_tool.get():
            return self._run_script(command)
        try:
            result = self.session.run(command, timeout if timeout != 0 else time_limit(self.session.scope, 0))
        # deepagents shows the model these two kinds as a failed tool call. Any other would end the run.
        except CommandRefused as error:
            raise ValueError(error.message) from error
        except InputError:
            raise
        except HermesError as error:
            if isinstance(error, ConnectionLost) and error.may_have_run:
                return ExecuteResponse(f"[{error.message}]")
            raise NotImplementedError(error.message) from error
        stopped = ["The command timed out."] * result.timed_out + ["It was cancelled."] * result.cancelled
        earlier, self._untold = [f"From a file tool: {each}" for each in dict.fromkeys(self._untold)], []
        notes = "".join(f"\n[{note}]" for note in earlier + stopped + result.notices)
        return ExecuteResponse(result.output + notes, None if stopped else result.exit_code, result.truncated)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        """Writes each file, and says for each what went wrong.

        Args:
            files: Pairs of an absolute path and the contents.
        """
        responses = [FileUploadResponse(path) for path, _ in files]
        for response, (path, content) in zip(responses, files, strict=True):
            try:
                self.session.write_file(_absolute(path), content)
            except HermesError as error:
                response.error = _file_error(error)
        return responses

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        """Reads each file, and says for each what went wrong.

        Args:
            paths: Absolute paths.
        """
        responses = [FileDownloadResponse(path) for path in paths]
        for response in responses:
            try:
                response.content = self.session.read_file(_absolute(response.path))
            except HermesError as error:
                response.error = _file_error(error)
        return responses

    ls = _file_tool(BaseSandbox.ls, protocol.LsResult)
    glob = _file_tool(BaseSandbox.glob, protocol.GlobResult)
    grep = _file_tool(BaseSandbox.grep, protocol.GrepResult, "cat")
    read = _file_tool(BaseSandbox.read, protocol.ReadResult, "cat")
    write = _file_tool(BaseSandbox.write, protocol.WriteResult, "cat >")
    edit = _file_tool(BaseSandbox.edit, protocol.EditResult, "cat >")
    delete = _file_tool(BaseSandbox.delete, protocol.DeleteResult)

    aexecute = _awaited(execute)
    aupload_files = _awaited(upload_files)
    adownload_files = _awaited(download_files)
    als = _awaited(ls)
    aglob = _awaited(glob)
    agrep = _awaited(grep)
    aread = _awaited(read)
    awrite = _awaited(write)
    aedit = _awaited(edit)
    adelete = _awaited(delete)

    def _run_script(self, script: str) -> ExecuteResponse:
        """Its answer is parsed, so the shell's options must not reach it, and notices wait for a command."""
        done = finished(self.session.exec(script, max_output=_LONGEST_ANSWER), self._untold.append)
        if done.timed_out:
            raise BackendError("The file tool timed out.")
        return ExecuteResponse(as_text(done.stdout + done.stderr), done.exit_code, done.truncated)

    def _require_allowed(self, verb: str, path: str) -> None:
        verdict = self.session.explain(file_command(verb, path, self.session.cwd, self.session.explain))
        why = self.session.mask("; ".join(verdict.reasons))
        if verdict.decision == "deny":
            raise CommandRefused(f"Policy denies this: {why}")
        if verdict.decision != "allow":
            raise CommandRefused(f"This needs approval, which only `execute` can ask for: {why}")


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise InputError(f"{path!r} is not an absolute path.")
    return path


def _file_error(error: HermesError) -> str:
    return next((code for kind, code in _FILE_ERRORS.items() if isinstance(error, kind)), error.message)
