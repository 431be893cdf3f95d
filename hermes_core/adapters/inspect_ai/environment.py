"""A fresh sandbox for each sample of an eval."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal, overload

import anyio
from inspect_ai.tool import ToolError
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from hermes_core.adapters.common import NO_NETWORK, as_text, build, finished, start_fresh, time_limit
from hermes_core.adapters.inspect_ai.config import HermesConfig, resolved
from hermes_core.sessions.async_session import AsyncSession
from hermes_core.sessions.awaiting import await_in_thread
from hermes_core.sessions.sandboxes.inventory import prune_sandboxes
from hermes_sdk import CommandRefused, FileError, HermesError, InputError, Unsupported

_log = logging.getLogger("hermes")
_NOT_EXECUTABLE = 126


@sandboxenv(name="hermes")
class HermesSandboxEnvironment(SandboxEnvironment):
    """What `sandbox()` reaches in an eval with `sandbox="hermes"`.

    Args:
        session: The sample's session, which stays available under this name.
        env: Variables for every command.
    """

    _open: ClassVar[set["HermesSandboxEnvironment"]] = set()
    """With --no-sandbox-cleanup, inspect_ai drops them unclosed."""

    def __init__(self, session: AsyncSession, env: dict[str, str] | None = None) -> None:
        super().__init__()
        self.session = session
        self._env = env or {}

    @classmethod
    def config_files(cls) -> list[str]:
        return ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml", "Dockerfile"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> HermesConfig:
        return HermesConfig(**config)

    @classmethod
    def default_concurrency(cls) -> int:
        return 16

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        try:
            wanted = resolved(config)
            where, image = wanted.model_dump(include={"backend", "profile", "settings"}), wanted.image
            if wanted.build:
                dockerfile = Path(wanted.dockerfile).absolute() if wanted.dockerfile else None
                image = await build(Path(wanted.build), dockerfile, **where)
            where["settings"] |= {} if wanted.network else NO_NETWORK
            session = await start_fresh(image=image, cwd=wanted.cwd, **where)
        except HermesError as error:
            raise SandboxUnavailableError(str(error)) from error
        cls._open.add(environment := cls(session, wanted.env))
        return {"default": environment}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._close()

    @classmethod
    async def task_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool
    ) -> None:
        if not cleanup and cls._open:
            _log.warning("The hermes sandboxes are kept only until this process ends.")

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        if id:
            raise InputError("This removes all that is left.", hint=f"Use `hermes sandboxes remove {id}`.")
        for name in await await_in_thread(prune_sandboxes):
            print(f"Cleaned up {name}.")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """A command runs at most once, so `timeout_retry` has no effect."""
        with _inspect_errors(user):
            done = await self.session.exec(
                cmd,
                stdin=input,
                cwd=cwd,
                env=self._env | (env or {}),
                user=user,
                timeout=time_limit(self.session.scope, timeout),
                max_output=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
            )
            finished(done, _log.warning)
        stdout, stderr = as_text(done.stdout), as_text(done.stderr)
        if done.timed_out:
            raise SandboxTimeoutError("The command timed out.", stdout + stderr, reason="command")
        if done.truncated:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, stdout + stderr)
        if done.exit_code == _NOT_EXECUTABLE and f"{cmd[0]}: Permission denied\n" in stderr:
            raise PermissionError(errno.EACCES, "Permission denied", cmd[0])
        return ExecResult(done.exit_code == 0, done.exit_code, stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        with _inspect_errors(user, file):
            await self.session.write_file(file, contents, user=user)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        with _inspect_errors(user, file):
            data = await self.session.read_file(file, length=limit + 1, user=user)
        if len(data) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return data.decode() if text else data

    async def _close(self) -> None:
        self._open.discard(self)
        with anyio.CancelScope(shield=True), _inspect_errors():
            await self.session.close()


@contextmanager
def _inspect_errors(user: str | None = None, path: str | None = None) -> Iterator[None]:
    """inspect_ai shows these to the model as a failed tool call, and the sample goes on."""
    try:
        yield
    except CommandRefused as error:
        raise PermissionError(error.message) from error
    except FileError as error:
        number = getattr(error, "errno", None)
        raise (OSError(number, error.message, path) if number else OSError(str(error))) from error
    except (InputError, Unsupported) as error:
        about_the_user = user and repr(user) in error.message
        raise (SandboxUserUnsupportedError if about_the_user else ToolError)(str(error)) from error
    except HermesError as error:
        raise SandboxUnavailableError(str(error)) from error
