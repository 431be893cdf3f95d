"""The part of a cloud backend that needs neither the vendor's SDK nor the network."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar

from hermes_core.backends import BUILTINS
from hermes_core.backends.cloud.request import SandboxRequest, sandbox_name
from hermes_sdk import (
    AuthenticationError,
    BackendUnavailable,
    Capability,
    ConfigError,
    Environment,
    HermesError,
    SandboxGone,
    SandboxInfo,
    TerminalEnvironmentProvider,
)

if TYPE_CHECKING:
    from hermes_core.backends.cloud.account import Account

_DEFAULT_SIZES = {"container_memory": 5120, "container_disk": 51200, "container_cpu": 1}


class CloudProvider(TerminalEnvironmentProvider):
    is_remote = True
    is_container = True
    skip_container_guards = True
    cache_path_base = "~/.hermes"
    session_isolated_when_nonpersistent = True
    default_cwd = "~"
    probe_at_prompt_build = False
    capabilities = frozenset({Capability.PARALLEL})

    extra: ClassVar[str]
    module: ClassVar[str]
    credentials_url: ClassVar[str]
    questions: ClassVar[Mapping[str, str]]
    """The variables that `hermes setup` asks for, each with its prompt."""

    lease_seconds = 600

    @property
    def strip_env_keys(self) -> frozenset[str]:
        return BUILTINS[self.name].strip_env_keys

    @abstractmethod
    def credentials(self) -> Mapping[str, str]:
        """This profile's credentials. Raises if they are incomplete, or would go to the wrong address."""

    @abstractmethod
    def account(self, credentials: Mapping[str, str]) -> "Account":
        """Imports the vendor's SDK."""

    def fit(self, request: SandboxRequest) -> SandboxRequest:
        """The nearest request that the vendor can meet."""
        return request

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Environment:
        from hermes_core.backends.cloud.environment import CloudEnvironment
        from hermes_core.backends.cloud.exiting import end_in_a_new_process

        image = image or self.scope.terminal.get(f"{self.extra}_image") or ""
        wanted = SandboxRequest.of(task_id, image, container_config or {}, self.lease_seconds)
        request = self.fit(wanted)
        stock = self.fit(SandboxRequest.of(task_id, image, _DEFAULT_SIZES, self.lease_seconds))
        self._announce("container_cpu", wanted.cpu, request.cpu, stock.cpu)
        self._announce("container_memory", wanted.memory, request.memory, stock.memory)
        self._announce("container_disk", wanted.disk, request.disk, stock.disk)

        def end_at_exit(sandbox_id: str) -> None:
            end_in_a_new_process(type(self), self.scope.home, dict(self.credentials()), request, sandbox_id)

        return CloudEnvironment(
            self._sign_in, end_at_exit, request, cwd=cwd, timeout=timeout, scope=self.scope
        )

    def _announce(self, key: str, wanted: float, given: float, stock: float) -> None:
        """The default sizes print nothing, unless another size has pushed one of them up."""
        chosen = wanted not in (0, _DEFAULT_SIZES[key]) or f"terminal.{key}" in self.scope.pinned
        if given != wanted and (chosen or 0 < wanted <= stock < given):
            outcome = f"the nearest size that it has is {given:g}" if given else "it has no such limit"
            self.scope.notify(f"{self.display_name} cannot apply terminal.{key} = {wanted:g}: {outcome}.")

    def list_sandboxes(self) -> list[SandboxInfo]:
        with self._signed_in() as account:
            return account.call(account.sandboxes)

    def remove_sandbox(self, task_id: str) -> None:
        with self._signed_in() as account, suppress(SandboxGone):
            account.call(lambda: account.remove(sandbox_name(task_id)))

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        problems = [detail for ok, _, detail in self.doctor_checks() if not ok]
        return ("needs_setup", " ".join(problems)) if problems else ("ready", "")

    def doctor_checks(self) -> list[tuple[bool, str, str]]:
        rows = []
        for label, check in (("SDK", self._require_sdk), ("credentials", self.credentials)):
            try:
                check()
            except HermesError as error:
                rows.append((False, f"{self.display_name} {label}", f"{error.message} {error.hint}"))
            else:
                rows.append((True, f"{self.display_name} {label}", "found"))
        return rows

    def setup_instructions(self) -> list[str]:
        return [
            f"Install the SDK: {self._install_command}",
            f"Create credentials at {self.credentials_url}",
            f"Save them as {', '.join(self.questions)}.",
        ]

    def get_setup_schema(self) -> dict[str, Any]:
        asked = [{"key": k, "prompt": p, "url": self.credentials_url} for k, p in self.questions.items()]
        return super().get_setup_schema() | {"env_vars": asked}

    def variable(self, name: str) -> str:
        value = (self.scope.secret(name) or "").strip()
        if name in self.strip_env_keys and not (value.isprintable() and (value.isascii() or "FILE" in name)):
            # Refused here, because an HTTP library's complaint would quote the value.
            raise AuthenticationError(
                f"{name} holds a character that no credential has.",
                hint="Enter it again with `hermes setup`.",
            )
        return value

    def missing(self, *names: str) -> AuthenticationError:
        listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
        return AuthenticationError(
            f"{self.display_name} needs {listed}.",
            hint=f"Create credentials at {self.credentials_url} and run `hermes setup`.",
        )

    def require_exported(self, name: str) -> None:
        """For an address that the SDK reads only from this process's environment."""
        if self.variable(name) not in ("", os.environ.get(name, "").strip()):
            raise ConfigError(
                f"{name} is set in a .env file, where the {self.display_name} SDK cannot see it.",
                hint="Export it in the shell that starts hermes instead.",
            )

    @property
    def _install_command(self) -> str:
        from hermes_core.extras import install_command

        return install_command(self.extra)

    def _require_sdk(self) -> None:
        with suppress(ModuleNotFoundError):  # Raised for `a.b` when there is no `a`.
            if find_spec(self.module):
                return
        raise BackendUnavailable(
            f"The {self.display_name} SDK is not installed.", hint=f"Run `{self._install_command}`."
        )

    @contextmanager
    def _signed_in(self) -> Iterator["Account"]:
        account = self._sign_in()
        try:
            yield account
        finally:
            account.sign_out()

    def _sign_in(self) -> "Account":
        from hermes_core.backends.cloud.account import outside_the_loop

        self._require_sdk()
        credentials = self.credentials()
        try:
            return outside_the_loop(lambda: self.account(credentials))
        except ImportError as error:
            raise BackendUnavailable(
                f"The {self.display_name} SDK is too old or incomplete: {error}",
                hint=f"Run `{self._install_command}` to update it.",
            ) from error
