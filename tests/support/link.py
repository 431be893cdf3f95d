"""Backends that reach a real shell on this host over a slow link, which counts round trips."""

import queue
import subprocess
import threading
import time
from contextlib import suppress

from hermes_sdk import Capability, OneShotEnvironment, StreamEnvironment, TerminalEnvironmentProvider
from tests.support.plugins import directory_plugin

BACKENDS = ("far-parallel", "far-single", "far-calls")


class Link:
    """Counts by cause, not by time: what is sent after an answer has arrived starts the next trip."""

    def __init__(self):
        self.delay = 0
        """Seconds, each way."""
        self.trips = 0
        self._asked = self._count = 0
        self._inherits = False
        self._lock = threading.Lock()

    def count(self, action, *, inherits=False):
        """The trips that were complete when `action` returned.

        With `inherits`, a late answer to an earlier action is a trip if it comes before this one has sent
        anything. That depends on timing.
        """
        with self._lock:
            self._count, self._inherits = self._count + 1, inherits
            self.trips = self._asked = 0
        action()
        return self.trips

    def leave(self):
        """The mark of a message that the host sends now."""
        with self._lock:
            self._inherits = False
            return self._count, self.trips + 1

    def arrive(self, mark):
        with self._lock:
            if mark[0] == self._count:
                self._asked = max(self._asked, mark[1])

    def answer(self):
        """The mark of a message that the sandbox sends now."""
        return self._count, self._asked

    def come_back(self, mark):
        with self._lock:
            self.trips = max(self.trips, mark[1] if mark[0] == self._count else 0, int(self._inherits))


LINK = Link()


class _Way:
    """One direction. Messages are under way together, so each is late by the delay and no more."""

    def __init__(self):
        self._queue = queue.SimpleQueue()

    def put(self, mark, data):
        self._queue.put((time.monotonic() + LINK.delay, mark, data))

    def get(self):
        due, mark, data = self._queue.get()
        time.sleep(max(0, due - time.monotonic()))
        return mark, data


class _FarStream:
    def __init__(self, process):
        self._process, self._there, self._back = process, _Way(), _Way()
        for carry in (self._carry_there, self._carry_back):
            threading.Thread(target=carry, daemon=True).start()

    def write(self, data):
        self._there.put(LINK.leave(), data)

    def read(self):
        mark, data = self._back.get()
        if data:
            LINK.come_back(mark)
        return data

    def close(self):
        self._there.put(LINK.leave(), None)

    def _carry_there(self):
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            while (message := self._there.get())[1] is not None:
                LINK.arrive(message[0])
                pipe.write(message[1])
                pipe.flush()
        self._process.wait()

    def _carry_back(self):
        with self._process.stdout as pipe:
            while data := pipe.read1(1 << 16):
                self._back.put(LINK.answer(), data)
        self._back.put(LINK.answer(), b"")


class FarShell(StreamEnvironment):
    """Opening a stream is free here. What that costs is up to the service."""

    def start(self, argv):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return _FarStream(subprocess.Popen(argv, env=self.scope.environ, start_new_session=True, **pipes))


class FarCalls(OneShotEnvironment):
    def run(self, command, timeout):
        mark = LINK.leave()
        time.sleep(2 * LINK.delay)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["sh", "-c", command], timeout=timeout, env=self.scope.environ, **pipes)
        LINK.come_back(mark)
        return done.stdout.decode(errors="replace"), done.returncode


class _Provider(TerminalEnvironmentProvider):
    default_cwd = "~"
    is_remote = True
    environment = FarShell

    def create_environment(self, *, cwd, timeout, **kwargs):
        return self.environment(cwd=cwd, timeout=timeout, scope=self.scope)


class Single(_Provider):
    name = "far-single"


class Parallel(_Provider):
    name = "far-parallel"
    capabilities = frozenset({Capability.PARALLEL})


class Calls(Parallel):
    name = "far-calls"
    environment = FarCalls


def install_far_backends(machine):
    for provider in (Parallel, Single, Calls):
        source = f"""
            from hermes_sdk import hookimpl
            from tests.support.link import {provider.__name__}

            @hookimpl
            def hermes_terminal_providers():
                return [{provider.__name__}()]
            """
        directory_plugin(machine, provider.name, source)
