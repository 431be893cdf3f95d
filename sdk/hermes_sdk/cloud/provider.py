"""A whole backend from an `Account`: flags, readiness, set-up, sizes, listing and removal."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, ClassVar

from hermes_sdk._awaiting import OrAsync, accept_async
from hermes_sdk.cloud.account import Account, sign_out
from hermes_sdk.cloud.environment import CloudEnvironment
from hermes_sdk.cloud.exiting import end_in_a_new_process
from hermes_sdk.cloud.kept import KeptSandboxes
from hermes_sdk.cloud.request import SandboxRequest, sandbox_name
from hermes_sdk.cloud.service import outside_the_loop
from hermes_sdk.errors import (
    AuthenticationError,
    BackendUnavailable,
    ConfigError,
    HermesError,
    SandboxGone,
    Unsupported,
)
from hermes_sdk.provider import Capability, Environment, SandboxInfo, TerminalEnvironmentProvider

_DEFAULT_SIZES = {"container_memory": 5120, "container_disk": 51200, "container_cpu": 1}


class CloudProvider(TerminalEnvironmentProvider):
    """A backend whose sandboxes are at a service. Set `name`, `questions` and `credentials_url`, and write
    `account`.
    """

    is_remote = True
    is_container = True
    skip_container_guards = True
    cache_path_base: str | None = "~/.hermes"
    session_isolated_when_nonpersistent = True
    default_cwd: str | None = "~"
    probe_at_prompt_build = False
    capabilities: Set[Capability] = frozenset({Capability.PARALLEL})

    questions: ClassVar[Mapping[str, str]]
    """The variables that `hermes setup` asks for, each with its prompt."""
    credentials_url: ClassVar[str]
    """Where a user creates them."""
    module: ClassVar[str] = ""
    """The vendor's client library, as it is imported. Without it, the backend says what to install."""
    package: ClassVar[str] = ""
    """The distribution that has `module`."""
    environment_class: ClassVar[type[CloudEnvironment]] = CloudEnvironment
    lease_seconds = 600
    """How long a sandbox outlives a process that crashed. 0 is for a service whose sandboxes never expire."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        accept_async(cls, ["credentials", "fit", "sandbox_name", "request", "open"])

    @property
    def strip_env_keys(self) -> frozenset[str]:
        """By default the variables of `questions`. Add any others that the client library reads."""
        return frozenset(self.questions)

    @property
    def install_command(self) -> str:
        """What a user runs to get `module`."""
        return f"pip install {self.package}"

    @property
    def default_image(self) -> str:
        """The image for a caller that names none."""
        return self.scope.terminal.get(f"{self.name}_image") or ""

    def credentials(self) -> Mapping[str, str]:
        """This profile's credentials: by default, every variable of `questions`. Must be quick and offline.

        Raises if they are incomplete, or would go to the wrong address.
        """
        found = {name: self.variable(name) for name in self.questions}
        if absent := [name for name, value in found.items() if not value]:
            raise self.missing(*absent)
        return found

    @abstractmethod
    def account(self, credentials: Mapping[str, str]) -> Account | OrAsync:
        """A new client. Import the vendor's library here, so that listing backends stays quick.

        Args:
            credentials: What `credentials` returned.
        """

    def fit(self, request: SandboxRequest) -> SandboxRequest:
        """The nearest request that the vendor can meet. The user is told of each difference.

        Args:
            request: What the settings ask for. Replace a size by 0, or the image by "", if it cannot be set.
        """
        return request

    def sandbox_name(self, task_id: str) -> str:
        """The name at the vendor. Override it to keep the names that an earlier release gave.

        Args:
            task_id: Any text.
        """
        return sandbox_name(task_id)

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
        return self.open(self.request(task_id, image, container_config), cwd=cwd, timeout=timeout)

    def open(self, request: SandboxRequest, *, cwd: str, timeout: float) -> CloudEnvironment:
        """The second half of `create_environment`. `create_from_snapshot` can change the request before it.

        Args:
            request: What `request` returned.
            cwd: Where the shell starts.
            timeout: The seconds that a command gets when its call names none.
        """

        def end_at_exit(sandbox_id: str) -> None:
            end_in_a_new_process(type(self), self.scope, self.credentials(), request, sandbox_id)

        return self.environment_class(
            self._sign_in, end_at_exit, request, self.name, cwd=cwd, timeout=timeout, scope=self.scope
        )

    def request(self, task_id: str, image: str | None, config: Mapping[str, Any] | None) -> SandboxRequest:
        """The first half of `create_environment`: it fits the settings, and tells the user what changed.

        Args:
            task_id: Its `task_id`.
            image: Its `image`.
            config: Its `container_config`.
        """
        if self.scope.offline and Capability.NO_NETWORK not in self.capabilities:
            raise Unsupported(
                f"{self.display_name} cannot create a sandbox without a network.",
                hint="Choose another backend, or set terminal.network to default.",
            )
        image = image or self.default_image
        wanted = SandboxRequest.of(task_id, image, config or {}, self.lease_seconds)
        request = self.fit(replace(wanted, name=self.sandbox_name(task_id), offline=self.scope.offline))
        stock = self.fit(SandboxRequest.of(task_id, image, _DEFAULT_SIZES, self.lease_seconds))
        if image and request.image != image:
            outcome = f"it starts from {request.image}" if request.image else "it has only its own system"
            self.scope.notify(f"The image {image} is not used by {self.display_name}: {outcome}.")
        self._announce("container_cpu", wanted.cpu, request.cpu, stock.cpu)
        self._announce("container_memory", wanted.memory, request.memory, stock.memory)
        self._announce("container_disk", wanted.disk, request.disk, stock.disk)
        return request

    def _announce(self, key: str, wanted: float, given: float, stock: float) -> None:
        """The default sizes print nothing, unless another size has pushed one of them up."""
        chosen = wanted not in (0, _DEFAULT_SIZES[key]) or f"terminal.{key}" in self.scope.pinned
        if given != wanted and (chosen or 0 < wanted <= stock < given):
            outcome = f"the nearest size that it has is {given:g}" if given else "it has no such setting"
            self.scope.notify(f"{self.display_name} cannot apply terminal.{key} = {wanted:g}: {outcome}.")

    def list_sandboxes(self) -> list[SandboxInfo]:
        with self.signed_in() as account:
            return account.service.call(account.sandboxes, repeatable=True)

    def remove_sandbox(self, task_id: str) -> None:
        name = self.sandbox_name(task_id)
        with self.signed_in() as account, suppress(SandboxGone):
            account.service.call(lambda: account.remove(name), repeatable=True)
        with suppress(OSError):  # Where nothing can be written, nothing was recorded.
            KeptSandboxes(self.scope.state_dir(self.name)).forget(name)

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
            *([f"Install the SDK: {self.install_command}"] if self.module else []),
            f"Create credentials at {self.credentials_url}",
            f"Save them as {', '.join(self.questions)}.",
        ]

    def get_setup_schema(self) -> dict[str, Any]:
        asked = [{"key": k, "prompt": p, "url": self.credentials_url} for k, p in self.questions.items()]
        return super().get_setup_schema() | {"env_vars": asked}

    def variable(self, name: str) -> str:
        """A variable of this profile, or "". A credential that could not go into a header is refused.

        Args:
            name: The variable. One with `FILE` in its name may hold any printable path.
        """
        value = (self.scope.secret(name) or "").strip()
        if name in self.strip_env_keys and not (value.isprintable() and (value.isascii() or "FILE" in name)):
            # Refused here, because an HTTP library's complaint would quote the value.
            raise AuthenticationError(
                f"{name} holds a character that no credential has.",
                hint="Enter it again with `hermes setup`.",
            )
        return value

    def missing(self, *names: str) -> AuthenticationError:
        """The error for credentials that are not set.

        Args:
            *names: Their variables.
        """
        listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
        return AuthenticationError(
            f"{self.display_name} needs {listed}.",
            hint=f"Create credentials at {self.credentials_url} and run `hermes setup`.",
        )

    def require_exported(self, name: str) -> None:
        """Refuses an address in a .env file, if the client library reads only this process's environment.

        Args:
            name: The variable.
        """
        if self.variable(name) not in ("", os.environ.get(name, "").strip()):
            raise ConfigError(
                f"{name} is set in a .env file, where the {self.display_name} SDK cannot see it.",
                hint="Export it in the shell that starts hermes instead.",
            )

    def _require_sdk(self) -> None:
        with suppress(ModuleNotFoundError):  # Raised for `a.b` when there is no `a`.
            if not self.module or find_spec(self.module):
                return
        raise BackendUnavailable(
            f"The {self.display_name} SDK is not installed.", hint=f"Run `{self.install_command}`."
        )

    @contextmanager
    def signed_in(self) -> Iterator[Account]:
        """An account for the length of a block, for requests of your own."""
        account = self._sign_in()
        try:
            yield account
        finally:
            sign_out(account)

    def _sign_in(self) -> Account:
        self._require_sdk()
        credentials = self.credentials()
        try:
            return outside_the_loop(lambda: self.account(credentials))
        except ImportError as error:
            raise BackendUnavailable(
                f"The {self.display_name} SDK is too old or incomplete: {error}",
                hint=f"Run `{self.install_command}` to update it.",
            ) from error
