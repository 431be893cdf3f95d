"""What the stand-ins share: sandboxes, accounts, a clock that tests can advance, and injected failures."""

import asyncio
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

from tests.cloud.standins.box import Box

TOKENS = ("standin-token-of-alice", "standin-token-of-bob")


class Refusal(Exception):
    """Each stand-in answers a kind of refusal in its own protocol."""

    def __init__(self, kind, message=""):
        super().__init__(message or f"injected {kind}")
        self.kind = kind


@dataclass
class Fault:
    kind: str
    times: float
    applied: bool


class StandIn:
    """Serves on a thread of its own. Coroutines run there, and the plain methods are for tests."""

    def __init__(self, directory):
        self.directory = directory
        self.boxes = []
        self._skipped = 0
        self.reset()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A name, as a vendor has: asyncio needs a thread pool to look it up, and has none while Python exits.
        self.url = f"http://localhost:{self._listener.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="stand-in", daemon=True)
        self._thread.start()
        self.run(self.listen(self._listener))
        self._reaper = asyncio.run_coroutine_threadsafe(self._reap(), self._loop)

    # For tests

    def reset(self):
        self.requests = Counter()
        self.faults = {}
        self.quota = float("inf")
        self.gives_network = False  # To new sandboxes that do not ask to have none.

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def fail(self, operation, kind, *, times=float("inf"), applied=False):
        """Refuses an operation, or "*" for all. With `applied`, only the answer is lost."""
        self.faults[operation] = Fault(kind, times, applied)

    def advance(self, seconds):
        self._skipped += seconds
        self.run(self._expire_overdue())

    def box(self, name, owner=TOKENS[0]):
        return next((box for box in self.boxes if (box.name, box.owner) == (name, owner)), None)

    def vanish(self, name):
        self.run(self.destroy(self.box(name)))

    def drop_connections(self):
        self.run(self.disconnect_all())

    def stop(self):
        self._reaper.cancel()
        for box in list(self.boxes):
            self.run(self.destroy(box))
        self.run(self.shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    # For the protocols

    def now(self):
        return time.time() + self._skipped

    @contextmanager
    def operation(self, name, token):
        """Counts a request, checks its token, and injects the failure that a test asked for."""
        self.requests[name] += 1
        if token not in TOKENS:
            raise Refusal("credentials", "invalid token")
        fault = self.faults.get(name) or self.faults.get("*")
        if not fault or fault.times <= 0:
            yield
            return
        fault.times -= 1
        if fault.applied:
            yield
        raise Refusal(fault.kind)

    def add_box(self, name, owner, spec, *, blocked=False):
        if self.box(name, owner):
            raise Refusal("conflict", f"the name {name} is taken")
        if sum(box.running for box in self.boxes) >= self.quota:
            raise Refusal("quota", "too many concurrent sandboxes")
        box = Box(self.directory, name, owner, spec)
        box.online = self.gives_network and not blocked
        self.boxes.append(box)
        return box

    def lookup(self, owner, **wanted):
        for box in self.boxes:
            if box.owner == owner and all(getattr(box, key) == value for key, value in wanted.items()):
                return box
        raise Refusal("missing", "no such sandbox")

    async def destroy(self, box):
        if box in self.boxes:
            self.boxes.remove(box)
        await box.halt()
        box.erase()

    async def expire(self, box):
        """What the service does at a sandbox's deadline."""
        await box.halt()

    async def _expire_overdue(self):
        for box in list(self.boxes):
            if box.deadline is not None and box.deadline <= self.now():
                await self.expire(box)

    async def _reap(self):
        while True:
            await asyncio.sleep(0.2)
            await self._expire_overdue()
