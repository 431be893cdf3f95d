"""All that one scope decides for a session. A reload makes a new plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hermes_core.backends.settings import ASSIGNING, FORWARDING
from hermes_core.config import Scope
from hermes_core.plugins import Catalog, discover
from hermes_core.policy import environment, identity, paths
from hermes_core.policy.approval import ApprovalPolicy
from hermes_core.sessions.backend import Backend, Notify, bind_backend, creation_arguments, starting_directory
from hermes_core.sessions.planning import network
from hermes_core.sessions.planning.choices import Choices, require_obeyed
from hermes_core.sessions.stored.storage import identity_of

if TYPE_CHECKING:
    from hermes_core.sessions.stored.audit import AuditLog

_SESSION_KEYS = {
    "allowed_backends",
    "cwd",
    "env_passthrough",
    "lifetime_seconds",
    "max_output_bytes",
    "network_allow",
    "network_deny",
    "timeout",
}
"""Settings of `terminal` that a running sandbox does not depend on."""


def pin_holds(names: list[str], source: str) -> str:
    return f"Your administrator has pinned {', '.join(names)}, so the value from {source} is not used."


@dataclass(frozen=True)
class Plan:
    scope: Scope
    catalog: Catalog
    backend: Backend
    session_id: str
    cwd: str | None
    audit: "AuditLog | None"
    choices: Choices

    @classmethod
    def make(cls, scope: Scope, session_id: str, cwd: str | None, notify: Notify, choices: Choices) -> "Plan":
        scope = choices.placed(scope)
        scope.require_runnable()
        for warning in scope.warnings:
            notify(warning)
        catalog = discover(scope)
        scope = choices.applied(scope, catalog)
        backend, audit = bind_backend(scope, catalog, notify=notify), None
        choices.require_possible(backend, catalog)
        require_obeyed(scope, backend, catalog)
        network.require_enforced(scope, backend)
        if scope.get("audit.enabled"):
            from hermes_core.sessions.stored.audit import AuditLog

            audit = AuditLog(scope)
        plan = cls(scope, catalog, backend, session_id, cwd, audit, choices)
        for warning in plan._warnings():
            notify(plan.backend.mask(warning))
        return plan

    @property
    def on_host(self) -> bool:
        """There is no sandbox to record, share or reap."""
        return paths.runs_on_host(self.backend.traits)

    @property
    def persistent(self) -> bool:
        return bool(self.backend.provider_scope.terminal["container_persistent"])

    @property
    def cwd_is_chosen(self) -> bool:
        chosen = self.cwd or self.scope.get("terminal.cwd")
        return bool(chosen and starting_directory(self.backend, self.scope, self.cwd))

    @property
    def place(self) -> tuple[str, str]:
        """When a pin changes this, not even a command that is under way may finish."""
        return self.backend.name, self.scope.get(network.SETTING)

    @cached_property
    def task_id(self) -> str:
        return self.task_id_when(offline=network.is_offline(self.scope))

    def task_id_when(self, *, offline: bool) -> str:
        traits, choices = self.backend.traits, self.choices
        owner = choices.token if choices.fresh else self.session_id
        return identity.task_id(
            identity_of(self.scope),
            owner,
            traits,
            persistent=self.persistent,
            image=choices.image,
            offline=offline,
        )

    @property
    def arguments(self) -> dict[str, Any]:
        return creation_arguments(self.backend, self.scope, self.task_id, self.cwd)

    @cached_property
    def start_directory(self) -> str:
        return starting_directory(self.backend, self.scope, self.cwd) or self.backend.own_directory

    @cached_property
    def pinned_variables(self) -> dict[str, str]:
        return environment.pinned_variables(self.scope, self.backend.secret_keys, self.backend.traits)

    def against_pins(self, variables: Mapping[str, str | None]) -> list[str]:
        """The names among them that the administrator has given another value."""
        return [name for name, pin in self.pinned_variables.items() if variables.get(name, pin) != pin]

    @cached_property
    def passed_through(self) -> dict[str, str]:
        wanted = environment.passed_through(self.scope, self.backend.secret_keys)
        overruled = self.against_pins(wanted)
        return {name: value for name, value in wanted.items() if name not in overruled}

    @cached_property
    def withheld(self) -> frozenset[str]:
        return environment.withheld_names(self.scope, self.backend.secret_keys) - self.passed_through.keys()

    @cached_property
    def kept_back(self) -> frozenset[str]:
        """The credentials in the user's environment that a command on the host would have inherited."""
        inherited = self.scope.launch.environ if self.on_host else ()
        return (self.withheld - self.backend.secret_keys).intersection(inherited)

    @cached_property
    def approvals(self) -> ApprovalPolicy:
        return ApprovalPolicy(
            skip_guards=self.backend.traits.skip_container_guards,
            mode=self.scope.get("approvals.mode"),
            deny=self.scope.get("approvals.deny"),
            allowlist=self.scope.get("command_allowlist"),
            protected=[str(self.scope.root), str(self.scope.managed.directory)],
        )

    def sandbox_settings(self, read: set[str]) -> tuple[object, ...]:
        """All that a sandbox depends on, whose backend has read these keys of `terminal`."""
        backend, seen = self.backend, self.backend.provider_scope
        terminal = {key: backend.terminal.get(key) for key in read - _SESSION_KEYS}
        forwarded = [seen.secret(name) for key in FORWARDING for name in terminal.get(key) or ()]
        inside = terminal, forwarded, backend.mounted
        return self.place, backend.traits, seen.settings, None if self.on_host else inside

    def _warnings(self) -> list[str]:
        backend, scope = self.backend, self.scope
        warnings = [f"The {backend.name} backend's {problem}" for problem in backend.traits.problems]
        for key in ("env_passthrough", *FORWARDING, *ASSIGNING):
            for name in sorted(backend.secret_keys.intersection(scope.get(f"terminal.{key}"))):
                warnings.append(f"terminal.{key} names {name}, a backend's credential. No command gets it.")
        if overruled := self.against_pins(environment.passed_through(scope, backend.secret_keys)):
            warnings.append(pin_holds(overruled, "terminal.env_passthrough"))
        if idle := network.idle_lists(scope):
            warnings.append(idle)
        return warnings + self.choices.warnings(backend)
