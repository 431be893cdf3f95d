"""A sandbox on bubblewrap, with a root directory of its own, that any number of processes can enter."""

import asyncio
import json
import os
import shutil
import signal
import time
import uuid
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress

SYSTEM = [
    *("--ro-bind", "/usr", "/usr"),
    *("--ro-bind-try", "/etc/alternatives", "/etc/alternatives"),
    *("--ro-bind-try", "/etc/ld.so.cache", "/etc/ld.so.cache"),
    *("--proc", "/proc", "--dev", "/dev"),
]
ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin", "HOME": "/root"}
WINDOW = 8


class Process:
    """Keeps its output as frames, so that a client can follow it from any point."""

    def __init__(self, child):
        self.id = uuid.uuid4().hex
        self.child = child
        self.frames = []  # (channel, bytes)
        self.received = 0
        self.exit_code = None
        self._delivered = 0
        self._changed = asyncio.Condition()
        self.finished = asyncio.create_task(self._collect())

    async def _collect(self):
        await asyncio.gather(self._pump("stdout", self.child.stdout), self._pump("stderr", self.child.stderr))
        code = await self.child.wait()
        async with self._changed:
            self.exit_code = code if code >= 0 else 128 - code
            self._changed.notify_all()

    async def _pump(self, channel, pipe):
        while data := await pipe.read(65536):
            async with self._changed:
                self.frames.append((channel, data))
                self._changed.notify_all()
                with suppress(TimeoutError):  # A slow client slows the process down, as a pipe would.
                    async with asyncio.timeout(0.2):
                        await self._changed.wait_for(lambda: len(self.frames) - self._delivered < WINDOW)

    async def follow(self, start=0):
        """Yields (index, channel, bytes) until the process has ended."""
        while True:
            async with self._changed:
                self._delivered = max(self._delivered, start)
                self._changed.notify_all()
                while start >= len(self.frames):
                    if self.exit_code is not None:
                        return
                    await self._changed.wait()
            yield start, *self.frames[start]
            start += 1

    async def write(self, data, offset=None):
        """With an offset, input that has arrived before is not applied again."""
        if offset is not None:
            data = data[self.received - offset :]
        self.received += len(data)
        with suppress(ConnectionError):
            self.child.stdin.write(data)
            await self.child.stdin.drain()

    def close_stdin(self):
        self.child.stdin.close()


class Box:
    def __init__(self, directory, name, owner, spec):
        self.id = uuid.uuid4().hex
        self.root = directory / self.id
        self.name = name
        self.owner = owner
        self.spec = spec  # What the client asked for.
        self.labels = {}
        self.online = False  # Whether it shares the tests' network, which is only a loopback.
        self.created = time.time()
        self.deadline = None
        self.processes = {}
        self._bwrap = None
        self._booting = False
        self._settled = asyncio.Lock()  # Held by a boot or a halt, which a second client may not overtake.
        for path in ("root", "tmp", "etc", "var/tmp"):
            (self.root / path).mkdir(parents=True)
        for path in ("bin", "sbin", "lib", "lib64"):
            (self.root / path).symlink_to(f"usr/{path}")
        (self.root / "etc/passwd").write_text("root:x:0:0:root:/root:/bin/bash\n")
        (self.root / "etc/hosts").write_text("127.0.0.1 localhost\n")

    @property
    def running(self):
        return self._booting or self._is_up()

    def _is_up(self):
        return self._bwrap is not None and self._bwrap.returncode is None

    async def boot(self, entry=None):
        """The sandbox runs until it is halted, or until `entry` exits."""
        self._booting = True
        try:
            async with self._settled:
                await self._start(entry)
        finally:
            self._booting = False

    async def _start(self, entry):
        wait = ["sh", "-c", "read -r never"]
        announce = ["sh", "-c", 'echo ready; exec "$@" >/dev/null', "sh"]
        self._bwrap = await asyncio.create_subprocess_exec(
            *("bwrap", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
            *([] if self.online else ["--unshare-net"]),
            *("--hostname", "standin", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
            *("--bind", self.root, "/", *SYSTEM, "--chdir", "/root", "--json-status-fd", "2"),
            *announce,
            *(entry or wait),
            env=ENVIRONMENT,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        status = await self._bwrap.stderr.readline()
        assert await self._bwrap.stdout.readline() == b"ready\n", status + await self._bwrap.stderr.read()
        self._init = json.loads(status)["child-pid"]

    async def spawn(self, argv, *, stdin=True):
        async with self._settled:
            init = self._init
        child = await asyncio.create_subprocess_exec(
            *("nsenter", "-t", str(init), "-m", "-p", "-n", "-i", "-u", "-r", "-w"),
            *("setpriv", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs", "setsid", *argv),
            env=ENVIRONMENT,
            stdin=PIPE if stdin else DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
        )
        process = Process(child)
        self.processes[process.id] = process
        return process

    async def halt(self):
        async with self._settled:
            if self._is_up():
                with suppress(ProcessLookupError):
                    os.kill(self._init, signal.SIGKILL)
                await self._bwrap.wait()
            self.deadline = None
            self.processes = {}

    def erase(self):
        shutil.rmtree(self.root, ignore_errors=True)
