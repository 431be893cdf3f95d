"""A fresh sandbox for each Harbor trial: `harbor run -e hermes_core.adapters.harbor:HermesEnvironment`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hermes_core.adapters.common import (
    NO_NETWORK,
    as_text,
    build,
    finished,
    needing_framework,
    start_fresh,
    time_limit,
)
from hermes_core.config import Scope
from hermes_core.sessions.async_session import AsyncSession, open_async_session
from hermes_sdk import HermesError

with needing_framework("harbor", python=(3, 12)):
    from harbor.environments import definition
    from harbor.environments.base import BaseEnvironment, ExecResult, SandboxBuildFailedError
    from harbor.environments.capabilities import EnvironmentCapabilities, EnvironmentResourceCapabilities
    from harbor.environments.options import EnvironmentOptions
    from pydantic import Field

__all__ = ["HermesEnvironment"]

_ROOT = "root"
"""Harbor copies to and from /tests and /logs as `docker cp` would, whoever the agent is."""
_EXTRA_ARGUMENTS = "terminal.docker_extra_args"
_LONGEST_OUTPUT = 64 << 20


class HermesOptions(EnvironmentOptions):
    """What `--ek` takes."""

    backend: str | None = Field(None, description="The backend to use in place of the configured one.")
    profile: str | None = Field(None, description="The profile whose settings apply.")
    settings: dict[str, Any] = Field({}, description="Settings that beat config.yaml.")


class HermesEnvironment(BaseEnvironment):
    """Runs a task's `docker_image` on any backend with images, and its Dockerfile on one that can build."""

    options_model = HermesOptions
    options: HermesOptions
    _session: AsyncSession | None = None
    _image_user: str | None = None

    @staticmethod
    def type() -> str:
        return "hermes"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        """No addresses: the proxy is on the host, so a task could list the host's own."""
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_hostnames=True,
            network_allowlist_wildcard_hostnames=True,
        )

    @classmethod
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(cpu_limit=True, memory_limit=True, fractional_cpus=True)

    @property
    def session(self) -> AsyncSession:
        """The trial's session."""
        if not self._session:
            raise RuntimeError("The hermes environment has not been started.")
        return self._session

    def _validate_definition(self) -> None:
        directory = self.environment_dir
        definition.require_agent_environment_definition(
            directory, docker_image=self.task_env_config.docker_image
        )
        if (directory / definition.COMPOSE_FILE_NAME).exists():
            raise ValueError(
                f"The hermes environment runs one container, and not {definition.COMPOSE_FILE_NAME}."
            )
        if self._host_mounts:
            raise ValueError("The hermes environment takes no --mounts. Use the backend's own settings.")

    async def start(self, force_build: bool) -> None:
        where: dict[str, Any] = {
            "backend": self.options.backend,
            "profile": self.options.profile,
            "notify": self.logger.warning,
        }
        try:
            async with open_async_session(settings=self.options.settings, **where) as configured:
                settings = self._limits() | self.options.settings | self._network(configured.scope)
            image = await self._image(force_build, settings=self.options.settings, **where)
            self._session = await start_fresh(image=image, settings=settings, **where)
            if (user := as_text((await self._session.exec(["id", "-u"])).stdout).strip()) != "0":
                # Harbor's set-up needs root, and only a sandbox that starts as root can switch users.
                settings[_EXTRA_ARGUMENTS] = [*self._session.scope.get(_EXTRA_ARGUMENTS), "--user=0"]
                await self._session.close()
                self._session = await start_fresh(image=image, settings=settings, **where)
                self._image_user = user
            if workdir := self.task_env_config.workdir:
                await self._session.exec(["mkdir", "-p", "--", workdir])
            made = await self.ensure_dirs(self._mount_targets(writable_only=True))
            if made and made.return_code:
                raise RuntimeError(f"Cannot make Harbor's directories: {made.stderr}")
            await self._upload_environment_dir_after_start()
        except (HermesError, RuntimeError) as error:
            # Harbor counts a trial that fails with this error as not run, and not as a reward of 0.
            raise SandboxBuildFailedError(str(error)) from error

    async def stop(self, delete: bool) -> None:
        if session := self._session:
            if not delete:
                self.logger.warning("A hermes sandbox ends with its trial, also with --no-delete.")
            with _harbor_errors():
                await session.close()

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        user = self._resolve_user(user)
        with _harbor_errors():
            done = await self.session.exec(
                command,
                cwd=cwd or self.task_env_config.workdir,
                env=self._merge_env(env),
                user=self._image_user if user is None else str(user),
                timeout=time_limit(self.session.scope, timeout_sec),
                max_output=_LONGEST_OUTPUT,
            )
            finished(done, self.logger.warning)
        if done.timed_out:
            raise RuntimeError(f"The command timed out after {done.duration:.0f} seconds.")
        return ExecResult(
            stdout=as_text(done.stdout), stderr=as_text(done.stderr), return_code=done.exit_code
        )

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await self.upload_dir(source_path, target_path)

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        with _harbor_errors():
            self._report(await self.session.upload(source_dir, target_dir, user=_ROOT))

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        await self.download_dir(source_path, target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        with _harbor_errors():
            self._report(await self.session.download(source_dir, target_dir, user=_ROOT))

    def _report(self, left_out: list[str]) -> None:
        if left_out:
            self.logger.warning("These were not copied: %s", ", ".join(left_out))

    async def _image(self, force_build: bool, **where: Any) -> str | None:
        directory, image = self.environment_dir, self.task_env_config.docker_image
        if definition.should_use_prebuilt_docker_image(
            directory, docker_image=image, force_build=force_build
        ):
            return image
        if re.search(rb"(?im)^\s*ENTRYPOINT\b", (directory / definition.DOCKERFILE_NAME).read_bytes()):
            self.logger.warning("The Dockerfile's ENTRYPOINT does not run in a hermes sandbox.")
        return await build(directory, use_cache=not force_build, **where)

    def _limits(self) -> dict[str, Any]:
        limits = {
            "terminal.container_cpu": self._effective_cpus,
            "terminal.container_memory": self._effective_memory_mb,
            "terminal.container_disk": self._effective_storage_mb,
        }
        return {key: value for key, value in limits.items() if value is not None}

    def _network(self, configured: Scope) -> dict[str, Any]:
        """A task may come from anyone, so it can narrow the user's rule but not widen it."""
        rule, hosts = configured.get("terminal.network"), self.network_policy.allowed_hosts
        if self._network_is_public:
            if rule != "default":
                self.logger.warning("The task expects the internet, but terminal.network is %s.", rule)
            return {}
        if not hosts:
            return NO_NETWORK
        allowed = {"default": hosts, "allowlist": configured.get("terminal.network_allow")}.get(rule, ())
        if beyond := [host for host in hosts if host not in allowed]:
            raise RuntimeError(f"The task needs {', '.join(beyond)}, which terminal.network does not allow.")
        return {"terminal.network": "allowlist", "terminal.network_allow": hosts}


@contextmanager
def _harbor_errors() -> Iterator[None]:
    """Harbor's own environments raise RuntimeError. It also sorts errors by name, and knows some of ours."""
    try:
        yield
    except HermesError as error:
        if isinstance(error, OSError):
            raise
        raise RuntimeError(str(error)) from error
