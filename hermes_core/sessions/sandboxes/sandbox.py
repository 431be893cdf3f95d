"""One sandbox of a session, from its creation to its clean-up. All sandboxes are created here."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hermes_core.config import PinnedError
from hermes_core.policy import paths
from hermes_core.sessions.backend import Backend
from hermes_core.sessions.planning import network
from hermes_core.sessions.planning.choices import recorded_settings
from hermes_core.sessions.planning.plan import Plan, pin_holds
from hermes_core.sessions.sandboxes.causes import Causes
from hermes_core.sessions.sandboxes.directory import settle_directory, with_start_resolved
from hermes_core.sessions.sandboxes.login import SETTING as LOGIN_SETTING
from hermes_core.sessions.sandboxes.login import LoginPath
from hermes_core.sessions.stored.claims import Claim
from hermes_sdk import (
    BackendError,
    BackendUnavailable,
    Cancelled,
    ConfigError,
    ConnectionLost,
    ExecResult,
    FileError,
    HermesError,
    Result,
    ShellEnvironment,
)
from hermes_sdk._waiting import Waiting, raise_if_cancelled
from hermes_sdk.adapter import adapt
from hermes_sdk.environment import runtime_of
from hermes_sdk.provider import declared_capabilities
from hermes_sdk.shell import unattended
from hermes_sdk.shell.quoting import quote_path, to_text
from hermes_sdk.shell.snippets import return_to_directory
from hermes_sdk.shell.state import ShellState, differences, export_statements

if TYPE_CHECKING:
    from hermes_core.sessions.sandboxes.egress import Egress
    from hermes_core.sessions.stored.snapshots import StoredSnapshot

T = TypeVar("T")
_NOT_FOUND = 127

# A bare environment cannot leave a sandbox without ending it, so its clean-up waits for the last user.
_postponed: dict[Path, list[ShellEnvironment]] = {}


def create_environment(
    backend: Backend, arguments: dict[str, Any], snapshot: "StoredSnapshot | None" = None
) -> ShellEnvironment:
    with backend.errors("create a sandbox"):
        status, detail = backend.provider.probe()
        if status != "ready":
            raise BackendUnavailable(
                f"The {backend.name} backend is not ready: {detail or status}",
                hint="Run `hermes doctor` for details, or `hermes setup` to set it up.",
            )
        if snapshot:
            created = snapshot.restored(backend, arguments)
        else:
            created = backend.provider.create_environment(**arguments)
        return adapt(
            created,
            cwd=arguments["cwd"],
            timeout=arguments["timeout"],
            scope=backend.provider_scope,
            capabilities=declared_capabilities(backend.provider),
            backend=backend.name,
        )


def tidy_after_a_crash(environment: ShellEnvironment, claim: Claim) -> None:
    """Call it while nobody else uses the sandbox."""
    from hermes_sdk.jobs.directory import remove_abandoned  # a session on the host never needs it

    with suppress(HermesError):  # the logs only take room
        remove_abandoned(environment, claim.directory.name)


def _removed(plan: Plan) -> bool:
    with suppress(Exception), Waiting():  # the first error is the one to report
        plan.backend.provider.remove_sandbox(plan.task_id)
        return True
    return False


def _uninherited_pins(plan: Plan) -> dict[str, str]:
    """A vendor's own `subprocess` call would give commands on the host the user's values instead."""
    pins = plan.pinned_variables if plan.on_host else {}
    inherited = {k for k, pin in pins.items() if os.environ.get(k) == pin} - unattended.NAMES
    return {k: pin for k, pin in pins.items() if k not in inherited and not k.startswith("TERMINAL_")}


def _has_a_twin(plan: Plan) -> bool:
    other = plan.task_id_when(offline=not network.is_offline(plan.scope))
    return bool(Claim(plan.scope.home, plan.backend.name, other).record())


def _wants_login_path(plan: Plan) -> bool:
    return bool(plan.scope.get(LOGIN_SETTING)) and "PATH" not in plan.pinned_variables


def _could_have_login_path(plan: Plan) -> bool:
    setting = plan.scope.leaf(LOGIN_SETTING)
    return not (setting.value or setting.pinned or "PATH" in plan.pinned_variables)


class OpenSandbox:
    def __init__(self, plan: Plan, state: ShellState | None) -> None:
        self.plan = self._first_plan = plan
        self.ended = threading.Event()
        self._claim = None if plan.on_host else Claim(plan.scope.home, plan.backend.name, plan.task_id)
        self._sync: Callable[[], None] | None = None
        self.egress: Egress | None = None
        self.owner = self._claim.directory.name if self._claim else "host"
        """What the files of its jobs are named after."""
        self.environment = self._create()
        self.runtime = runtime_of(self.environment)
        self._login = LoginPath(self.runtime)
        self.causes = Causes(self.runtime)
        self._explained: set[str] = set()
        self._backends_own = dict(self.runtime.given)
        try:
            state = with_start_resolved(state, self.environment)
            self._set_up(state)
            settle_directory(plan, self.environment, state)
        except BaseException:
            with suppress(HermesError), Waiting():  # the first error is the one to report
                self.close()
            raise

    def prepare(self) -> None:
        """Before each call."""
        if self.egress:
            self.egress.prepare()
        if self._sync:
            try:
                self._sync()
            except ConnectionLost:
                raise
            except (FileError, BackendError) as error:
                self.environment.notice(f"The cache was not copied into the sandbox: {error.message}")

    def explained(self, value: T, command: str, *, has_input: bool) -> T:
        """Adds a notice where a result may be due to something that the shell lacks, or to a limit."""
        if not isinstance(value, Result | ExecResult):
            return value
        said = ""
        if value.exit_code:
            said = value.output[-4000:] if isinstance(value, Result) else to_text(value.stderr[-4000:])
        for name in self.plan.kept_back - self._explained:
            if (name in command or name in said) and re.search(rf"\b{name}\b(?!=)", f"{command}\n{said}"):
                self._explained.add(name)
                value.notices.append(
                    f"{name} is a credential, so commands do not inherit it. "
                    "To hand it over, list it in terminal.env_passthrough."
                )
        may_be_found = value.exit_code == _NOT_FOUND and _could_have_login_path(self.plan)
        if may_be_found and (hint := self._login.hint(said, beside=isinstance(value, ExecResult))):
            value.notices.append(hint)
        value.notices.extend(self.causes.of(value, command, self.plan, has_input=has_input))
        return value

    def fits(self, plan: Plan) -> bool:
        """Whether the plan differs in nothing that this sandbox's backend has read."""
        read = self._first_plan.backend.settings_read | self.plan.backend.settings_read
        return plan.sandbox_settings(read) == self._first_plan.sandbox_settings(read)

    def follow(self, plan: Plan) -> None:
        """Takes on reloaded settings that need no new sandbox."""
        old = self.plan
        self._first_plan.backend.settings_read.update(old.backend.settings_read)
        changes = differences(old.passed_through, plan.passed_through)
        if plan.on_host:
            before, after = (p.backend.provider_scope.environ for p in (old, plan))
            changes = differences({**before, **old.passed_through}, {**after, **plan.passed_through})
        self.environment.scope = plan.backend.provider_scope
        self._give({**self._inherited_secrets(plan), **changes}, plan)
        if _wants_login_path(plan) and not _wants_login_path(old):
            self._login.take(beside=True)
        elif _wants_login_path(old) and not _wants_login_path(plan) and "PATH" not in plan.pinned_variables:
            self._login.give_up()
        if plan.pinned_variables != old.pinned_variables:
            self._restore_pins(plan, "an earlier command")
        self.plan = plan

    def close(self) -> None:
        with self.plan.backend.errors("clean up"), ExitStack() as stack:
            stack.callback(self.ended.set)
            if self.egress:
                self.egress.close()
            self._release()

    def _create(self) -> ShellEnvironment:
        plan, claim = self.plan, self._claim
        if not claim:
            return create_environment(plan.backend, plan.arguments)
        with claim.alone():
            # Recorded first, so that `sandboxes prune` finds it even after a crash during creation.
            earlier = claim.record()
            crashed = earlier and earlier["open"] and not claim.in_use()
            claim.join(persistent=plan.persistent, settings=recorded_settings(plan.scope, plan.backend))
            try:
                environment = create_environment(plan.backend, plan.arguments, plan.choices.snapshot)
            except BaseException as error:
                claim.leave()
                # A creation that was cut short may have left half a sandbox.
                refused = isinstance(error, HermesError) and not isinstance(error, Cancelled)
                is_own = not plan.persistent and plan.backend.traits.session_isolated_when_nonpersistent
                removed = is_own and not claim.in_use() and _removed(plan)
                if removed or (refused and not (earlier and earlier["open"])):
                    claim.ended(kept=bool(earlier) and not removed)
                raise
            if crashed and environment.can_disconnect:
                tidy_after_a_crash(environment, claim)
            if plan.persistent and not earlier and _has_a_twin(plan):
                environment.notice(
                    f"This is a new sandbox. The kept one was made under another {network.SETTING}, "
                    "and has its files again when that is set back."
                )
            return environment

    def _release(self) -> None:
        claim, environment = self._claim, self.environment
        if not claim:
            return environment.cleanup()
        with claim.alone():
            claim.leave()
            if claim.in_use():
                if not environment.can_disconnect:
                    _postponed.setdefault(claim.directory, []).append(environment)
                return environment.disconnect()
            with ExitStack() as stack:
                for each in (*_postponed.pop(claim.directory, ()), environment):
                    stack.callback(each.cleanup)
            return claim.ended(kept=self.plan.persistent)

    def _set_up(self, state: ShellState | None) -> None:
        plan, environment = self.plan, self.environment
        # /root is only our guess, and a bare environment enters the vendor's own directory by itself.
        stated = plan.backend.provider.default_cwd == plan.backend.own_directory
        environment.cwd_is_required = plan.cwd_is_chosen or (stated and environment.cwd_is_required)
        self._give({**_uninherited_pins(plan), **self._inherited_secrets(plan), **plan.passed_through}, plan)
        init_files = [] if state and state.script else plan.scope.get("terminal.shell_init_files")
        if state:
            environment.restore(replace(state, exports={}) if init_files else state)
        if plan.scope.get(network.SETTING) == "allowlist":
            from hermes_core.sessions.sandboxes.egress import Egress

            self.egress = Egress(plan, self.runtime)
            self.egress.prepare()
        if directory := paths.cache_directory(plan.backend.traits):
            from hermes_sdk.sync import DirectorySync

            self._sync = DirectorySync(environment, plan.scope.home / "cache", directory).sync
        if _wants_login_path(plan) and not (state and "PATH" in state.exports):
            self._login.take(beside=False)
        if init_files:
            self._source(init_files, state)
        stored = state and plan.against_pins(state.exports)
        self._restore_pins(plan, "an earlier command" if stored else "terminal.shell_init_files")

    def _restore_pins(self, plan: Plan, source: str) -> None:
        """Undoes what the shell has exported over a pinned variable."""
        # A backend may have expanded the value that it was given.
        pins = {name: self._backends_own.get(name, pin) for name, pin in plan.pinned_variables.items()}

        def undone() -> list[str]:
            state = self.environment.state() if pins else None
            return [name for name, pin in pins.items() if state and state.exports.get(name, pin) != pin]

        if names := undone():
            result = self.environment.execute(export_statements({name: pins[name] for name in names}))
            raise_if_cancelled()
            if stuck := undone():
                raise PinnedError(
                    f"Your administrator has pinned {', '.join(stuck)}, but {source} fixed another value.",
                    hint="Do not make it read-only, and then open a new session.",
                )
            for notice in (*result["notices"], pin_holds(names, source)):
                self.environment.notice(notice)

    def _source(self, init_files: list[str], state: ShellState | None) -> None:
        """What the session had stored or chosen wins over what the files set."""
        notices, chosen = [], self.environment.cwd if state or self.plan.cwd_is_chosen else None
        for path in init_files:
            result = self.environment.execute(f". {quote_path(path)}")
            raise_if_cancelled()
            notices += result["notices"]
            if result["exit_code"]:
                said = result["output"].strip()[-300:] or f"exit code {result['exit_code']}"
                notices.append(f"The file {path} of terminal.shell_init_files failed: {said}")
        if chosen:
            exports = export_statements(state.exports) if state else ""
            notices += self.environment.execute(exports + return_to_directory(chosen))["notices"]
        for notice in notices:
            self.environment.notice(notice)

    def _inherited_secrets(self, plan: Plan) -> dict[str, None]:
        """A vendor's own `subprocess` call would hand these to its commands."""
        forwarded = self.environment.given_names - plan.backend.secret_keys
        return dict.fromkeys(name for name in plan.withheld - forwarded if name in os.environ)

    def _give(self, variables: dict[str, str | None], plan: Plan) -> None:
        named = [name for name, value in variables.items() if value and name in plan.passed_through]
        if named and not self.environment.takes_stdin:
            raise ConfigError(
                f"The {plan.backend.name} backend could receive {', '.join(named)} only "
                "on a command line, which other users can read.",
                hint="Remove that from terminal.env_passthrough, or use a backend that takes stdin.",
            )
        self.environment.inject({**variables, **(self.egress.variables if self.egress else {})})
