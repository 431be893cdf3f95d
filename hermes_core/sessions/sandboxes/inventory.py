"""The sandboxes of one profile, and the removal of those that a crash left behind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hermes_core.config import Launch, Scope
from hermes_core.plugins import discover
from hermes_core.sessions.backend import (
    Notify,
    bind_backend,
    creation_arguments,
    log_warning,
    scope_of,
    scope_with,
)
from hermes_core.sessions.sandboxes.sandbox import create_environment, tidy_after_a_crash
from hermes_core.sessions.stored.claims import Claim, recorded_sandboxes
from hermes_core.sessions.stored.snapshots import recorded_snapshots
from hermes_core.sessions.stored.storage import identity_of
from hermes_sdk import BackendError, HermesError, SandboxInfo, TerminalEnvironmentProvider
from hermes_sdk.environment import runtime_of


@dataclass(frozen=True)
class SandboxRow:
    backend: str
    task_id: str
    status: Literal["in use", "kept", "abandoned"]
    persistent: bool
    detail: str = ""


def prune_sandboxes(
    profile: str | None = None, *, notify: Notify | None = None, launch: Launch | None = None
) -> list[str]:
    """Cleans up after crashed processes, as `hermes sandboxes prune` does, and names what it ended.

    It tries them all, and then raises if one is left or a backend could not be asked.

    Args:
        profile: The profile whose sandboxes to look at.
        notify: Gets warnings, which otherwise go to the logger `hermes`.
        launch: The variables and the directory to read settings with, in place of this process's.
    """
    inventory = Inventory(scope_of(profile, launch), notify or log_warning)
    pruned = [row.task_id for row in inventory.prune_all()] + [*inventory.prune_snapshots()]
    if inventory.failures:
        raise inventory.failures[0]
    return pruned


class Inventory:
    """Knows a sandbox by our records, or by a task id of this profile. It never sees anybody else's."""

    def __init__(self, scope: Scope, notify: Notify) -> None:
        self._scope = scope
        self._catalog = discover(scope)
        self._notify = notify
        self.failures: list[HermesError] = []
        """Why a backend could not be asked, or a sandbox not pruned. Each has gone to `notify` too."""

    def rows(self) -> list[SandboxRow]:
        identity, recorded = identity_of(self._scope), recorded_sandboxes(self._scope.home)
        rows = []
        for name in sorted(
            {self._scope.get("terminal.backend"), *(record["backend"] for record in recorded)}
        ):
            listed = {info.task_id: info for info in self._listed(name) if info.task_id.startswith(identity)}
            for task_id in sorted({*listed, *(r["task_id"] for r in recorded if r["backend"] == name)}):
                claim = Claim(self._scope.home, name, task_id)
                with claim.alone():
                    record, in_use = claim.record(), claim.in_use()
                persistent = record["persistent"] if record else task_id == identity
                abandoned = record["open"] if record else not persistent
                info = listed.get(task_id)
                detail = f"{info.state} {info.detail}".strip() if info else ""
                status: Literal["in use", "kept", "abandoned"] = "abandoned" if abandoned else "kept"
                rows.append(SandboxRow(name, task_id, "in use" if in_use else status, persistent, detail))
        return rows

    def remove(self, row: SandboxRow) -> None:
        """Destroys it, with its files."""
        self._end(row, keep_files=False)

    def prune_all(self) -> Iterator[SandboxRow]:
        """Does the clean-up that processes missed: a persistent sandbox is stopped and keeps its files."""
        for row in self.rows():
            if row.status == "abandoned":
                try:
                    self._end(row, keep_files=row.persistent)
                except HermesError as error:
                    self._failed(error)
                else:
                    yield row

    def prune_snapshots(self) -> Iterator[str]:
        """Removes those that were half saved, or made for a fork. Their sandboxes have to go first."""
        for stored in recorded_snapshots(self._scope):
            try:
                if not stored.is_kept and stored.remove_unless_used(self._notify, even_if_kept=False):
                    yield stored.id
            except HermesError as error:
                self._failed(error)

    def _end(self, row: SandboxRow, *, keep_files: bool) -> None:
        claim = Claim(self._scope.home, row.backend, row.task_id)
        scope = scope_with(self._scope, claim.settings())
        backend = bind_backend(scope, discover(scope), row.backend, self._notify)
        with claim.alone(), backend.errors("remove a sandbox"):
            if claim.in_use():
                raise BackendError(f"{row.task_id} is in use.", hint="Close the sessions that use it first.")
            if not keep_files and _removes_sandboxes(backend.provider):
                backend.provider.remove_sandbox(row.task_id)
            elif row.detail or not _removes_sandboxes(backend.provider):
                arguments = creation_arguments(backend, scope, row.task_id)
                if arguments["container_config"]:
                    arguments["container_config"]["container_persistent"] = keep_files
                environment = create_environment(backend, arguments)
                for notice in runtime_of(environment).take_notices():  # such as that files were lost
                    self._notify(notice)
                if environment.can_disconnect:
                    tidy_after_a_crash(environment, claim)
                environment.cleanup()
            claim.ended(kept=keep_files)

    def _listed(self, name: str) -> list[SandboxInfo]:
        try:
            backend = bind_backend(self._scope, self._catalog, name, self._notify)
            with backend.errors("list its sandboxes"):
                return list(backend.provider.list_sandboxes())
        except HermesError as error:
            self._failed(error)
            return []

    def _failed(self, error: HermesError) -> None:
        self.failures.append(error)
        self._notify(f"{error.message} {error.hint}".strip())


def _removes_sandboxes(provider: TerminalEnvironmentProvider) -> bool:
    provider = getattr(provider, "__wrapped__", provider)
    return type(provider).remove_sandbox is not TerminalEnvironmentProvider.remove_sandbox
