"""A typed facade over pluggy. Each plugin has a manager of its own, so one cannot spoil another's results."""

from collections.abc import Iterable
from types import SimpleNamespace

import pluggy

from hermes_sdk import CommandEvent, CommandRequest, PluginError, Review, hookspecs

_NAMES = [name for name in vars(hookspecs) if name.startswith("hermes_")]


class Hooks:
    """One plugin's hook implementations. Whatever they raise reaches the caller."""

    def __init__(self, name: str, plugin: object) -> None:
        mark = pluggy.HookspecMarker("hermes")
        self._manager = pluggy.PluginManager("hermes")
        self._manager.add_hookspecs(SimpleNamespace(**{n: mark(getattr(hookspecs, n)) for n in _NAMES}))  # type: ignore[arg-type]
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(f"{error}. The hooks are {', '.join(_NAMES)}.") from error
        self.names = frozenset(caller.name for caller in self._manager.get_hookcallers(plugin) or ())
        for unmarked in (hook for hook in _NAMES if hook not in self.names and hasattr(plugin, hook)):
            raise PluginError(f"Its {unmarked} lacks the decorator @hookimpl.")

    def providers(self) -> list[object]:
        found: list[object] = []
        for result in self._manager.hook.hermes_terminal_providers():
            found += result if isinstance(result, Iterable) else [result]
        return found

    def review(self, request: CommandRequest) -> list[Review]:
        reviews: list[Review] = self._manager.hook.hermes_review_command(request=request)
        for review in reviews:
            if not isinstance(review, Review) or review.decision not in ("ask", "deny"):
                raise TypeError(f"it returned {review!r}, not None or a Review that asks or denies")
        return reviews

    def finished(self, event: CommandEvent) -> None:
        self._manager.hook.hermes_command_finished(event=event)
