"""New settings for an open session: when its owner asks, and by itself when the pins change."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from hermes_core.config import PinnedError, Scope
from hermes_core.config.locations import CONFIG_FILE, ENV_FILE
from hermes_core.config.sources import Managed, load_managed, values_of
from hermes_core.config.tree import plain
from hermes_core.sessions.backend import Notify
from hermes_core.sessions.planning.plan import Plan
from hermes_core.sessions.sandboxes.lifecycle import TICK_SECONDS, Lifecycle
from hermes_sdk import ConfigError, HermesError, Unsupported
from hermes_sdk._waiting import Holding, pause

_SETTLE_SECONDS = 0.1
"""A file that is being saved may be empty for a moment, which would read as no pins."""


class Reloader:
    def __init__(self, lifecycle: Lifecycle, notify: Notify) -> None:
        self._lifecycle = lifecycle
        self._notify = notify
        self._launch = lifecycle.plan.scope.launch
        self._lock = threading.RLock()
        self._stamp: object = None
        self._due = time.monotonic() + TICK_SECONDS

    def reload(self, close: Callable[[], None]) -> None:
        """Calls `close` if the commands are now meant for another place, which cannot be used."""
        with Holding(self._lock):
            scope = replace(self._scope, launch=self._launch).reload()
            # Where the user's own files are broken, that has left new pins out.
            self._stamp, self._due = None, 0
            self._adopt(scope, close)

    def follow_pins(self) -> None:
        """Looks at the managed files a few times a second at most. Raises while new pins cannot be obeyed."""
        if time.monotonic() < self._due:
            return
        with Holding(self._lock):
            known, self._stamp, stamp = self._stamp, None, self._stamp_now()
            if stamp != known and self._differ(load_managed(self._launch)):
                while stamp != self._stamp_now(after=_SETTLE_SECONDS):
                    stamp = self._stamp_now()
                self._obey()
            self._lifecycle.evicted = False
            self._stamp, self._due = stamp, time.monotonic() + TICK_SECONDS

    def outdates(self, plan: Plan) -> bool:
        """Whether a call was admitted under pins that no longer hold."""
        self.follow_pins()
        return plan is not self._lifecycle.plan and self._differ(plan.scope.managed)

    @property
    def _scope(self) -> Scope:
        return self._lifecycle.plan.scope

    def _obey(self) -> None:
        scope, backend = replace(self._scope, launch=self._launch).latest(), self._lifecycle.plan.backend.name
        # A strict directory that breaks refuses new sessions, and leaves open ones their last good pins.
        if any(problem.level == "refusal" for problem in scope.problems) or not self._differ(scope.managed):
            return
        # Lifting a pin moves nobody, least of all from a sandbox to the host.
        if "terminal.backend" not in scope.pinned and scope.allows(backend):
            scope = replace(scope, launch=replace(self._launch, backend=backend)).latest()
        self._adopt(scope, self._lifecycle.evict)

    def _adopt(self, scope: Scope, leave: Callable[[], None]) -> None:
        old, pins_changed = self._lifecycle.plan, self._differ(scope.managed)
        # Only the administrator may cost a task its files.
        kept = self._lifecycle.sandbox if old.choices.fresh and not pins_changed else None
        try:
            plan = Plan.make(scope, old.session_id, old.cwd, self._notify, old.choices)
        except HermesError as error:
            moved = scope.get("terminal.backend") != old.backend.name or not scope.allows(old.backend.name)
            if (moved or isinstance(error, PinnedError | Unsupported)) and not kept:
                leave()
            raise
        if kept and not kept.fits(plan):
            raise ConfigError(
                "The new settings need another sandbox, so this fresh session keeps its old ones.",
                hint="Open a new session to use them.",
            )
        if pins_changed and plan.backend.name != old.backend.name:
            self._lifecycle.notices.append(
                f"Your administrator changed the settings, so commands now run on {plan.backend.name} "
                f"and no longer on {old.backend.name}."
            )
        self._lifecycle.adopt(plan, at_once=pins_changed)

    def _differ(self, managed: Managed) -> bool:
        return _pins(managed) != _pins(self._scope.managed)

    def _stamp_now(self, after: float = 0) -> object:
        pause(after)
        directory, stamps = self._scope.managed.directory, list[object]()
        for name in (CONFIG_FILE, ENV_FILE):
            try:
                status = os.stat(directory / name)
            except OSError as error:
                stamps.append(error.errno)
            else:
                stamps.append((status.st_ino, status.st_size, status.st_ctime_ns))
        return stamps


def _pins(managed: Managed) -> object:
    return plain(managed.config.layer.tree), values_of(managed.env.variables)
