"""A sandbox's way out under an allowlist: a port inside that leads to the proxy on the host."""

import asyncio
import socket
import threading
from contextlib import suppress
from typing import Any

from hermes_core.config.hosts import Place
from hermes_core.network import proxy
from hermes_core.network.outbound import UPSTREAM_VARIABLES, Link, Refused, Unreachable, open_link
from hermes_core.policy.network import NetworkRule
from hermes_core.sessions.gate import Admission
from hermes_core.sessions.planning.plan import Plan
from hermes_sdk import HermesError, Unsupported
from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Holding
from hermes_sdk.ports.inlet import Inlet
from hermes_sdk.runtime.base import Runtime

_USUAL_PORT = 31280
"""The same in every session that has a sandbox to itself, since programs save a proxy's address."""
_MAX_NOTICES = 10
_INSIDE = "localhost,127.0.0.1,::1"


class Egress:
    def __init__(self, plan: Plan, runtime: Runtime[Any]) -> None:
        self._plan, self._rule = plan, NetworkRule.of(plan.scope)
        self._runtime = runtime
        self._inlet: Inlet | None = None
        self._opening = threading.Lock()
        self._told: set[str] = set()

    def prepare(self) -> None:
        """The port has ended if the sandbox's connection has."""
        self._told.clear()
        if self._inlet and self._inlet.is_open:
            return
        with Holding(self._opening):
            if not (old := self._inlet) or not old.is_open:
                if old:
                    old.close()
                self._inlet = self._open(old.port if old else _USUAL_PORT)
                self._runtime.inject(self.variables)

    @property
    def variables(self) -> dict[str, str]:
        url = f"http://127.0.0.1:{self._inlet.port}" if self._inlet else ""
        lower = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": _INSIDE}
        return {**lower, **{name.upper(): value for name, value in lower.items()}, "NODE_USE_ENV_PROXY": "1"}

    def follow(self, plan: Plan) -> None:
        """A new rule holds at once, for running commands too. A stricter one ends their connections."""
        old, self._plan, self._rule = self._rule, plan, NetworkRule.of(plan.scope)
        if self._inlet and not ({*old.allow} <= {*self._rule.allow} and {*self._rule.deny} <= {*old.deny}):
            self._inlet.drop_connections()

    def close(self) -> None:
        if self._inlet:
            self._inlet.close()

    def _open(self, port: int) -> Inlet:
        try:
            return Inlet(self._runtime, self._serve, port)
        except Unsupported as lack:
            raise Unsupported(
                f"terminal.network is allowlist, which the {self._runtime.backend} backend cannot serve: "
                f"{lack.message}. Nothing ran.",
                hint=f"{lack.hint}, or set terminal.network to none.",
            ) from None

    def _serve(self, connection: socket.socket) -> None:
        awaited(proxy.serve(connection, self._open_link))

    async def _open_link(self, place: Place, scheme: str) -> Link:
        found = {
            name: variable.value
            for name in UPSTREAM_VARIABLES
            if (variable := self._plan.scope.variable(name) or self._plan.scope.variable(name.upper()))
        }
        try:
            return await open_link(self._rule, place, scheme, found)
        except Refused as refusal:
            notice = f"The network rule refused a connection to {place}: {refusal}."
            self._tell(notice)
            await asyncio.to_thread(self._record, place, str(refusal))
            raise Refused(notice) from None
        except Unreachable as cause:  # of a failed CONNECT, programs show only the status
            self._tell(f"The network rule allows {place}, but it could not be reached: {cause}.")
            raise

    def _tell(self, notice: str) -> None:
        if len(self._told) < _MAX_NOTICES:
            self._told.add(notice)
            self._runtime.notice(notice)

    def _record(self, place: Place, reason: str) -> None:
        refusal = Admission(self._plan, f"connect {place}", self._runtime.vendor.cwd, "network")
        refusal.verdict, refusal.reasons = "refused", (reason,)
        with suppress(HermesError):  # the next call finds that the log fails, and runs nothing
            refusal.report()
