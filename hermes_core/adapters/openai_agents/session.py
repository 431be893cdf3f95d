"""One fresh sandbox, with the SDK's workspace in it."""

import io
import logging
import tempfile
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, cast
from urllib.parse import urlsplit

from agents.sandbox import ExecResult, ExposedPortEndpoint, User, errors
from agents.sandbox.session import BaseSandboxSession, SandboxSessionState, tar_workspace
from agents.sandbox.session.pty_types import PtyExecUpdate
from agents.sandbox.session.workspace_payloads import coerce_write_payload
from agents.sandbox.util import tar_utils

from hermes_core.adapters.common import finished, time_limit
from hermes_core.adapters.openai_agents.errors import exec_errors
from hermes_core.adapters.openai_agents.terminals import Terminals
from hermes_core.sessions.async_session import AsyncSession
from hermes_sdk import BackendError, HermesError

_log = logging.getLogger("hermes")
_LONGEST_OUTPUT = 64 << 20


class HermesSandboxSessionState(SandboxSessionState):
    type: Literal["hermes"] = "hermes"
    version: Literal[1] = 1
    image: str | None = None


class HermesSandboxSession(BaseSandboxSession):
    state: HermesSandboxSessionState

    def __init__(
        self, state: HermesSandboxSessionState, start: Callable[..., Awaitable[AsyncSession]]
    ) -> None:
        self.state = state
        self._start = start
        self._session: AsyncSession | None = None
        self._terminals: Terminals | None = None
        self._env: dict[str, str] = {}
        self._endpoints: dict[int, ExposedPortEndpoint] = {}

    @property
    def session(self) -> AsyncSession:
        if not self._session:
            raise BackendError("The sandbox is not running.", hint="Start it first, or use `async with`.")
        return self._session

    async def _ensure_backend_started(self) -> None:
        self._set_start_state_preserved(running := await self.running())
        self._env = await self.state.manifest.environment.resolve()
        if not running:
            await self._shutdown_backend()
            self._session = await self._start(image=self.state.image)
            self._terminals = Terminals(self._session.jobs)

    async def _prepare_backend_workspace(self) -> None:
        argv = ["mkdir", "-p", "--", self.state.manifest.root]
        if not (made := await self._exec(argv, cwd="/")).ok():
            raise errors.ExecNonZeroError(made, command=argv)

    def _wrap_start_error(self, error: Exception) -> Exception:
        if not isinstance(error, HermesError):
            return error
        return errors.WorkspaceStartError(path=self._workspace_root_path(), message=str(error), cause=error)

    async def _after_start_failed(self) -> None:
        if not self._workspace_state_preserved_on_start():
            await self._shutdown_backend()

    async def _before_shutdown(self) -> None:
        """Closing ends the terminals too, and must happen even if the sandbox no longer answers."""

    async def _shutdown_backend(self) -> None:
        session, self._session, self._terminals, self._endpoints = self._session, None, None, {}
        try:
            if session:
                await session.close()
        except HermesError as error:
            raise errors.WorkspaceStopError(path=self._workspace_root_path(), cause=error) from error

    async def running(self) -> bool:
        with suppress(HermesError):
            return await self.session.is_directory("/")
        return False

    async def exec(
        self,
        *command: str | Path,
        timeout: float | None = None,
        shell: bool | list[str] = True,
        user: str | User | None = None,
    ) -> ExecResult:
        """The SDK would switch users with sudo, which a hardened container does not allow."""
        argv = self._prepare_exec_command(*command, shell=shell, user=None)
        return await self._exec(argv, timeout, user=_name(user))

    async def _exec_internal(self, *command: str | Path, timeout: float | None = None) -> ExecResult:
        return await self._exec([*map(str, command)], timeout)

    async def _exec(self, argv: list[str], timeout: float | None = None, **options: Any) -> ExecResult:
        options = {
            "cwd": self.state.manifest.root,
            "env": self._env,
            "max_output": _LONGEST_OUTPUT,
            **options,
        }
        with exec_errors(argv):
            limit = time_limit(self.session.scope, timeout)
            done = finished(await self.session.exec(argv, timeout=limit, **options), _log.warning)
        if done.timed_out:
            raise errors.ExecTimeoutError(command=argv, timeout_s=timeout)
        return ExecResult(stdout=done.stdout, stderr=done.stderr, exit_code=done.exit_code)

    def supports_pty(self) -> bool:
        return True

    async def pty_exec_start(
        self,
        *command: str | Path,
        timeout: float | None = None,
        shell: bool | list[str] = True,
        user: str | User | None = None,
        tty: bool = False,
        yield_time_s: float | None = None,
        max_output_tokens: int | None = None,
    ) -> PtyExecUpdate:
        argv = self._prepare_exec_command(*command, shell=shell, user=None)
        if user or not self._terminals:
            # With this context the SDK's tool runs a command that needs no terminal through `exec`.
            message = "A terminal cannot run as another user." if user else "The sandbox is not running."
            raise errors.ExecTransportError(command=argv, message=message, context={"retry_safe": True})
        seconds = 10 if yield_time_s is None else yield_time_s
        root = self.state.manifest.root
        return await self._terminals.start(argv, root, self._env, tty, seconds, max_output_tokens)

    async def pty_write_stdin(
        self,
        *,
        session_id: int,
        chars: str,
        yield_time_s: float | None = None,
        max_output_tokens: int | None = None,
    ) -> PtyExecUpdate:
        if not self._terminals:
            raise errors.PtySessionNotFoundError(session_id=session_id)
        return await self._terminals.write(session_id, chars, yield_time_s or 0, max_output_tokens)

    async def pty_terminate_all(self) -> None:
        if self._terminals:
            await self._terminals.end_all()

    async def _resolve_exposed_port(self, port: int) -> ExposedPortEndpoint:
        try:
            if port not in self._endpoints:
                exposed = await self.session.expose(port)
                host = urlsplit(exposed.url).hostname or ""
                self._endpoints[port] = ExposedPortEndpoint(host, exposed.host_port)
            return self._endpoints[port]
        except HermesError as error:
            raise errors.ExposedPortUnavailableError(
                port=port, exposed_ports=self.state.exposed_ports, reason="backend_unavailable", cause=error
            ) from error

    async def _validate_path_access(self, path: Path | str, *, for_write: bool = False) -> Path:
        return await self._validate_remote_path_access(path, for_write=for_write)

    async def read(self, path: Path, *, user: str | User | None = None) -> io.IOBase:
        return io.BytesIO(await self._read(path, user=_name(user)))

    async def _read_bounded(self, path: Path, *, max_bytes: int) -> bytes:
        return await self._read(path, length=max_bytes)

    async def _read(self, path: Path, **options: Any) -> bytes:
        inside = await self._validate_path_access(path)
        with _read_errors(path):
            return await self.session.read_file(inside, **options)

    async def write(self, path: Path, data: io.IOBase, *, user: str | User | None = None) -> None:
        stream = cast(IO[bytes], coerce_write_payload(path=path, data=data).stream)
        inside = await self._validate_path_access(path, for_write=True)
        try:
            await self.session.write_file(inside, stream, user=_name(user))
        except HermesError as error:
            raise errors.WorkspaceArchiveWriteError(path=path, message=str(error), cause=error) from error

    def _should_compute_snapshot_fingerprint_on_persist(self) -> bool:
        """It spares a restore into a sandbox that lives on, and ours end with their session."""
        return False

    async def persist_workspace(self) -> io.IOBase:
        """Through a file, since a process's output is bounded and masked."""
        root, inside = self._workspace_root_path(), f"/tmp/workspace-{uuid.uuid4().hex}.tar"
        skipped = self._persist_workspace_skip_relpaths() | self._mount_relpaths_within_workspace()
        excluded = " ".join(tar_workspace.shell_tar_exclude_args(root.name / path for path in skipped))
        script = f'umask 77; tar {excluded} -cf {inside} "./$1"'
        packed = await self._exec(["sh", "-c", script, "sh", root.name], cwd=root.parent)
        try:
            if not packed.ok():
                cause = errors.ExecNonZeroError(packed, command=["tar"])
                raise errors.WorkspaceArchiveReadError(path=root, cause=cause)
            with tempfile.TemporaryFile() as archive, _read_errors(root):
                await self.session.stream_file(inside, archive.write)
                archive.seek(0)
                return tar_utils.strip_tar_member_prefix(
                    cast(io.IOBase, archive), prefix=root.name, relativize_symlinks_under=root
                )
        finally:
            await self.exec("rm", "-f", inside, shell=False)

    async def hydrate_workspace(self, data: io.IOBase) -> None:
        root, archive = self._workspace_root_path(), data.read()
        try:
            protected = self._mount_relpaths_within_workspace()
            if not tar_workspace.validate_workspace_tar_for_extraction(archive, protected=protected):
                return
        except tar_utils.UnsafeTarMemberError as error:
            raise errors.WorkspaceArchiveWriteError(path=root, message=str(error), cause=error) from error
        unpacked = await self._exec(
            ["tar", "-xf", "-"], stdin=tar_utils.prepare_tar_bytes_for_hydration(archive)
        )
        if not unpacked.ok():
            cause = errors.ExecNonZeroError(unpacked, command=["tar"])
            raise errors.WorkspaceArchiveWriteError(path=root, cause=cause)


def _name(user: str | User | None) -> str | None:
    return user.name if isinstance(user, User) else user


@contextmanager
def _read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise errors.WorkspaceReadNotFoundError(path=path, cause=error) from error
    except HermesError as error:
        raise errors.WorkspaceArchiveReadError(
            path=path, context={"reason": str(error)}, cause=error
        ) from error
