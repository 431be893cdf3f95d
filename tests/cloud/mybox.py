"""The imaginary asyncio client of docs/cloud-backends.md. Its sandboxes are directories of the host."""

import asyncio
import shutil
import uuid
from asyncio.subprocess import DEVNULL, PIPE

TOKEN = "token-of-mybox"


class Error(Exception):
    def __init__(self, status):
        super().__init__(f"status {status}")
        self.status = status


class World:
    """What the service knows."""

    def __init__(self, directory):
        self.directory = directory
        self.boxes = {}
        self.open_clients = 0
        self.renewals = 0
        self.cuts = 0


world = None


class Process:
    def __init__(self, child):
        self.child = child

    async def output(self):
        while data := await self.child.stdout.read(65536):
            yield data
            world.cuts += 1
            raise Error(503)
        await self.child.wait()

    async def write(self, data):
        self.child.stdin.write(data)
        await self.child.stdin.drain()

    async def close_stdin(self):
        self.child.stdin.close()


class Box:
    def __init__(self, name, labels):
        self.id, self.name, self.labels, self.running = uuid.uuid4().hex, name, labels, False
        self.home = world.directory / self.id
        self.home.mkdir()

    async def state(self):
        if world.boxes.get(self.name) is not self:
            raise Error(404)
        return "running" if self.running else "stopped"

    async def start(self, lifetime):
        self.running = True

    async def set_lifetime(self, seconds):
        world.renewals += 1

    async def stop(self):
        self.running = False

    async def delete(self):
        del world.boxes[self.name]
        shutil.rmtree(self.home)

    async def spawn(self, argv):
        environ = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
        return Process(
            await asyncio.create_subprocess_exec(*argv, env=environ, start_new_session=True, **pipes)
        )


class Client:
    def __init__(self, token):
        self.token = token
        world.open_clients += 1

    async def get_or_create(self, name, labels, image, size):
        if self.token != TOKEN:
            raise Error(401)
        if name not in world.boxes:
            world.boxes[name] = Box(name, labels)
        return world.boxes[name]

    async def list(self, label):
        return [box for box in world.boxes.values() if label in box.labels]

    async def close(self):
        world.open_clients -= 1
