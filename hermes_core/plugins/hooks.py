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
        self.places = {caller.name: _place(caller) for caller in self._manager.get_hookcallers(plugin) or ()}
        """When each hook is called among those of other plugins: -1 for `tryfirst`, 1 for `trylast`, or 0."""
        self.names = frozenset(self.places)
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


def _place(caller: pluggy.HookCaller) -> int:
    implementations = caller.get_hookimpls()
    if any(each.wrapper or each.hookwrapper for each in implementations):
        raise PluginError(
            f"Its {caller.name} is a wrapper, and no plugin may change another's results. "
            "Make it a plain @hookimpl, with tryfirst or trylast if the order matters."
        )
    places = {1 if each.trylast else -1 if each.tryfirst else 0 for each in implementations}
    if len(places) > 1:
        raise PluginError(
            f"Its implementations of {caller.name} differ in tryfirst and trylast, "
            "but they are called together. Mark them all alike."
        )
    return places.pop()
