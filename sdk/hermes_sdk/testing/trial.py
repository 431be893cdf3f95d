"""One run of the kit against one provider. It owns all that the checks create."""

import dataclasses
import inspect
import shutil
import tempfile
import uuid
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from hermes_sdk.adapter import adapt
from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.provider import Capability, TerminalEnvironmentProvider, declared_capabilities
from hermes_sdk.scope import ProviderScope
from hermes_sdk.testing.failures import Blocked, Failure, NotTried, Skip, describe
from hermes_sdk.testing.plugin import Plugin
from hermes_sdk.testing.reads import Reads
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.watchdog import Hung, Watchdog
from hermes_sdk.traits import FLAGS, Traits

T = TypeVar("T")

PATIENCE = 20
TASK_ID_LENGTH = 40
GUESSED_CWD = "/root"
CONTAINER_DEFAULTS = {"container_cpu": 1.0, "container_memory": 5120, "container_disk": 51200}


def new_task_id() -> str:
    """As long as the longest that the core makes."""
    return f"hermes-kit-{uuid.uuid4().hex}"[:TASK_ID_LENGTH]


class Trial:
    """`patience` is how many seconds any call may take, beyond its timeout, before it counts as hung.

    The last three are what the vendor has supplied for the checks that are otherwise not tried.
    """

    def __init__(
        self,
        provider: TerminalEnvironmentProvider,
        *,
        arguments: Mapping[str, Any] | None = None,
        patience: int = PATIENCE,
        long_command: int = 0,
        many_sandboxes: int = 0,
        drop_connection: Callable[[TrialSandbox], object] | None = None,
    ) -> None:
        self.plugin = Plugin.of(provider)
        self.patience = patience
        self.long_command = long_command
        self.many_sandboxes = many_sandboxes
        self.drop_connection = drop_connection
        self.reads = Reads()
        """What the backend had read of its profile when its first command had run."""
        self.notices: list[str] = []
        """What it has told the user."""
        self.watchdog = Watchdog()
        self.host_dir = Path(tempfile.mkdtemp(prefix="hermes-kit-host-")).resolve()
        self.problems: list[str] = []
        """What could not be cleaned up."""
        self._given = provider
        self._arguments = dict(arguments or {})
        self._sandboxes: list[TrialSandbox] = []
        self._task_ids: set[str] = set()
        self._shared: TrialSandbox | None = None
        self._no_sandbox: Blocked | None = None
        self._scenarios: dict[object, Any] = {}

    def ask(self, function: Callable[[], T], what: str, seconds: float = 0) -> T:
        """Calls the provider under a time limit."""
        return self.watchdog.call(function, seconds + self.patience, what)

    @cached_property
    def traits(self) -> Traits:
        try:
            return self.ask(lambda: Traits.of(self._given), "reading the flags")
        except Hung as error:
            return Traits(problems=tuple(f"{flag} is ignored: {error.happened}" for flag in FLAGS))

    @cached_property
    def scope(self) -> ProviderScope:
        """The provider's scope as the core would give it: no declared credential is in `environ`."""
        scope = self._given.scope
        if getattr(self._given, "_scope", None) is None:
            scope = dataclasses.replace(scope, home=self.host_dir / "profile")
        settings = {**self.plugin.default_settings(), **scope.settings}
        environ = {
            name: value for name, value in scope.environ.items() if name not in self.traits.strip_env_keys
        }

        def notify(text: str) -> None:
            self.notices.append(text)
            scope.notify(text)

        return dataclasses.replace(scope, environ=environ, settings=settings, notify=notify)

    @cached_property
    def provider(self) -> TerminalEnvironmentProvider:
        return self.bind(self.reads.watching(self.scope))

    def bind(self, scope: ProviderScope) -> TerminalEnvironmentProvider:
        """The provider as the core binds it for a profile: from the original, not from another's copy."""
        return self.ask(partial(self._given.bind, scope), "bind()")

    @cached_property
    def capabilities(self) -> frozenset[Capability]:
        return self.ask(partial(declared_capabilities, self.provider), "capabilities")

    @cached_property
    def default_cwd(self) -> str | None:
        return self.ask(lambda: self.provider.default_cwd, "default_cwd")

    @property
    def removes_sandboxes(self) -> bool:
        method = getattr(inspect.unwrap(self.provider.remove_sandbox), "__func__", None)
        return method is not TerminalEnvironmentProvider.remove_sandbox

    def credentials(self) -> dict[str, str]:
        """The declared credentials that are set, but for values so short that any text may hold them."""
        values = {name: self._given.scope.secret(name) or "" for name in self.traits.strip_env_keys}
        return {name: value for name, value in values.items() if len(value) >= 8}

    def create(
        self, *, provider: TerminalEnvironmentProvider | None = None, persistent: bool = False, **changes: Any
    ) -> TrialSandbox:
        """A sandbox of its own for one check, which is closed when that check ends.

        A `cwd` among the changes counts as the user's choice.
        """
        if self._no_sandbox:
            raise self._no_sandbox
        arguments = self._creation_arguments(persistent) | changes
        return self._create(provider or self.provider, arguments, cwd_is_chosen="cwd" in changes)

    def started(self, **changes: Any) -> TrialSandbox:
        """The same, once it has booted."""
        if not (self._shared and self._shared.dir):
            self.sandbox()  # A backend that cannot run commands is found out once, not by every check.
        box = self.create(**changes)
        box.expect("true", timeout=2 * self.patience)
        return box

    def untouched_sandbox(self) -> TrialSandbox:
        """The shared sandbox, without first seeing whether commands work in it."""
        if self._shared and self._shared.hung and not self._shared.answered:
            raise self._no_sandbox or self._block(Hung("its first command returns", "it hung"))
        if self._shared is None or self._shared.hung:
            try:
                self._shared = self.create()
            except Blocked:
                raise
            except (Exception, SystemExit) as error:
                raise self._block(error) from error
        return self._shared

    def sandbox(self) -> TrialSandbox:
        """The shared sandbox, in an empty directory. It is replaced only when a check has ruined it."""
        if self._no_sandbox:
            raise self._no_sandbox
        while True:
            box = self.untouched_sandbox()
            worked_before = bool(box.dir)
            try:
                box.enter_fresh_directory()
            except (Exception, SystemExit) as error:
                if not worked_before:
                    raise self._block(error) from error
                self._shared = None
            else:
                self.reads.stop()
                return box

    def once(self, scenario: Callable[["Trial"], T]) -> T:
        """Plays a costly scenario once for all the checks that judge its outcome."""
        if scenario not in self._scenarios:
            try:
                self._scenarios[scenario] = scenario(self)
            except (Exception, SystemExit) as error:
                self._scenarios[scenario] = error
        outcome: T = self._scenarios[scenario]
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def require_container(self) -> None:
        if not self.traits.is_container:
            raise Skip("The backend does not claim is_container.")

    def require_long_wait(self) -> int:
        if not self.long_command:
            raise NotTried(
                "It is slow. Give its seconds with --long-command, or as `long_command` under pytest."
            )
        return self.long_command

    def require_removal(self) -> None:
        if not self.removes_sandboxes:
            raise Skip("The backend has no remove_sandbox().")

    def end_check(self) -> None:
        """Closes every sandbox but the shared one, since each may be billed."""
        for box in [box for box in self._sandboxes if box is not self._shared]:
            self._sandboxes.remove(box)
            self._tidy(box.close, f"Cleaning up {box.task_id}")
        in_use = {box.task_id for box in self._sandboxes}
        for task_id in sorted(self._task_ids - in_use):
            self._task_ids.remove(task_id)
            if self.removes_sandboxes:
                self._tidy(partial(self.remove, task_id), f"Removing {task_id}")

    def lists(self, task_id: str) -> bool:
        return any(
            found.task_id == task_id for found in self.ask(self.provider.list_sandboxes, "list_sandboxes()")
        )

    def remove(self, task_id: str) -> None:
        self.ask(lambda: self.provider.remove_sandbox(task_id), "remove_sandbox()", 2 * self.patience)

    def close(self) -> None:
        self._shared = None
        try:
            self.end_check()
        finally:
            self.watchdog.close()
            shutil.rmtree(self.host_dir, ignore_errors=True)

    def _tidy(self, step: Callable[[], object], what: str) -> None:
        try:
            step()
        except (Exception, SystemExit) as error:
            self.problems.append(f"{what} failed. {describe(error)}")

    def _block(self, error: BaseException) -> Blocked:
        happened = (
            f"{error.happened}, where {error.expected}" if isinstance(error, Failure) else describe(error)
        )
        fix = error.fix if isinstance(error, Failure) else ""
        self._no_sandbox = Blocked("a new sandbox that runs a first command", happened, fix=fix)
        return self._no_sandbox

    def _create(
        self, provider: TerminalEnvironmentProvider, arguments: dict[str, Any], *, cwd_is_chosen: bool
    ) -> TrialSandbox:
        capabilities = self.ask(partial(declared_capabilities, provider), "capabilities")
        self._task_ids.add(arguments["task_id"])
        create = partial(provider.create_environment, **arguments)
        try:
            raw = self.ask(create, "create_environment()", 8 * self.patience)  # It may pull an image.
        except Hung:
            self.problems.append(f"Creating {arguments['task_id']} hung, so it may yet come to exist.")
            raise
        cwd, timeout = arguments["cwd"], arguments["timeout"]
        cwd_is_guessed = cwd == GUESSED_CWD and not self.default_cwd

        def as_the_core_does(raw: Any) -> ShellEnvironment:
            shell = adapt(
                raw,
                cwd=cwd,
                timeout=timeout,
                scope=provider.scope,
                capabilities=capabilities,
                backend=provider.name,
            )
            shell.cwd_is_required = cwd_is_chosen or (shell.cwd_is_required and not cwd_is_guessed)
            return shell

        box = TrialSandbox(raw, arguments, as_the_core_does, self.watchdog, self.patience)
        self._sandboxes.append(box)
        return box

    def _creation_arguments(self, persistent: bool) -> dict[str, Any]:
        arguments = {"timeout": 3 * self.patience, "image": ""} | self._arguments
        if "cwd" not in arguments:
            arguments["cwd"] = self._default_cwd()
        config = CONTAINER_DEFAULTS | dict(self._arguments.get("container_config") or {})
        config["container_persistent"] = persistent
        return arguments | {
            "task_id": new_task_id(),
            "container_config": config if self.traits.is_container else {},
        }

    def _default_cwd(self) -> str:
        if self.traits.is_remote or self.traits.is_container:
            return self.default_cwd or GUESSED_CWD
        work = self.host_dir / "work"
        work.mkdir(exist_ok=True)
        return str(work)
