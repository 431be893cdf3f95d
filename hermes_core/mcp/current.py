"""What the tools read from the session at each call, since a new pin may change it while the server runs."""

from contextlib import suppress

from hermes_core.mcp.order import overtaking
from hermes_core.sessions import Session
from hermes_core.wire import well_formed
from hermes_sdk import HermesError


class Current:
    def __init__(self, session: Session, max_output: int) -> None:
        self._session = session
        self._max_output = max_output
        self._described = session.backend, session.traits

    @property
    def max_output(self) -> int:
        limit: int = self._session.scope.get("terminal.max_output_bytes")
        return min(self._max_output, limit)

    def notices(self) -> list[str]:
        """What the model should know with the present call's result."""
        correction = self.correction()  # first, since looking may move the session, which is a notice too
        return [*well_formed(self._session.take_notices()), *correction, *overtaking()]

    def correction(self) -> list[str]:
        """A client reads the server's instructions once, so new ones go to the model as a notice."""
        place = self._session.backend, self._session.traits
        if place != self._described:
            with suppress(HermesError):  # the next call tries again
                hints = well_formed(self._session.prompt_hints())
                self._described = place
                return [f"This replaces the server's instructions:\n{hints}"]
        return []
