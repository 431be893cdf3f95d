"""A stand-in for Vercel Sandbox: REST, and output as lines of JSON, which carry only text."""

import asyncio
import base64
import json
import time
import uuid
from dataclasses import dataclass

from tests.cloud.standins.base import Refusal
from tests.cloud.standins.box import Box
from tests.cloud.standins.http import HttpStandIn, route

SESSION = "/v2/sandboxes/sessions/{session}"
DEFAULT_SECONDS = 300
MAX_SECONDS = 45 * 60  # The Hobby plan's.
PAGE = 2


@dataclass
class Session:
    id: str
    box: Box
    started: float
    limit: float

    @property
    def running(self):
        return self.box.session is self and self.box.running


class VercelStandIn(HttpStandIn):
    errors = {
        "quota": (402, "payment_required"),
        "stopped": (410, "sandbox_stopped"),
        "no snapshot": (410, "snapshot_not_found"),
    }

    def __init__(self, directory):
        self.sessions = {}
        self._cuts = set()
        super().__init__(directory)

    def reset(self):
        super().reset()
        self.log_bytes = 0

    def end_logs(self, last_words=b""):
        """Ends every log that is being followed as if it were complete, as a proxy may."""

        async def end():
            for cut in list(self._cuts):
                if not cut.done():
                    cut.set_result(last_words)

        self.run(end())

    def error_body(self, code, message):
        return {"error": {"code": code, "message": message}}

    def describe(self, box):
        sandbox = {
            "name": box.name,
            "currentSessionId": box.session.id,
            "status": "running" if box.running else "stopped",
            "image": box.spec.get("image"),
            "persistent": box.spec.get("persistent", True),
            "tags": box.spec.get("tags"),
            "networkPolicy": box.spec.get("networkPolicy"),
            "createdAt": int(box.created * 1000),
        }
        return {"sandbox": sandbox, **self.describe_session(box.session)}

    def describe_session(self, session):
        age = self.now() - session.started  # The client compares the start with its own, unadvanced, clock.
        return {
            "session": {
                "id": session.id,
                "status": "running" if session.running else "stopped",
                "startedAt": int((time.time() - age) * 1000),
                "timeout": int(session.limit * 1000),
            }
        }

    def describe_command(self, request, process):
        session = request.match_info["session"]
        command = {"id": process.id, "name": "", "args": [], "cwd": "/", "startedAt": 0, "sessionId": session}
        command["exitCode"] = process.exit_code
        return {"command": command, "bytesWritten": process.received}

    def session(self, request, token, *, running=True):
        session = self.sessions.get(request.match_info["session"])
        if not session or session.box not in self.boxes or session.box.owner != token:
            raise Refusal("missing", "no such session")
        if running and not session.running:
            raise Refusal("stopped", "the sandbox has stopped")
        return session

    async def begin_session(self, box):
        limit = box.spec.get("timeout", DEFAULT_SECONDS * 1000) / 1000
        box.session = Session(uuid.uuid4().hex, box, self.now(), limit)
        self.sessions[box.session.id] = box.session
        await box.boot()
        box.deadline = self.now() + limit

    @route("POST", "/v3/sandboxes", "create")
    async def create(self, request, token):
        spec = await request.json()
        size = spec.get("resources", {"vcpus": 2, "memory": 4096})
        if size["vcpus"] not in (1, 2, 4, 6, 8) or size["memory"] != 2048 * size["vcpus"]:
            raise Refusal("invalid", "vcpus must be 1 or even, at most 8, with 2048 MB for each")
        if spec.get("timeout", 0) > MAX_SECONDS * 1000:
            raise Refusal("invalid", "the timeout is above the plan's maximum")
        if "no-such-image" in spec.get("image", ""):
            raise Refusal("missing", f"image {spec['image']} not found")
        box = self.add_box(
            spec["name"], token, spec, blocked=spec.get("networkPolicy") == {"mode": "deny-all"}
        )
        await self.begin_session(box)
        return self.describe(box)

    @route("GET", "/v2/sandboxes", "list")
    async def list_page(self, request, token):
        start = int(request.query.get("cursor", 0))
        prefix = request.query.get("namePrefix", "")
        found = [box for box in self.boxes if box.owner == token and box.name.startswith(prefix)]
        page = [self.describe(box)["sandbox"] for box in found[start : start + PAGE]]
        following = str(start + PAGE) if len(found) > start + PAGE else None
        return {"sandboxes": page, "pagination": {"count": len(page), "next": following}}

    @route("GET", "/v2/sandboxes/{name}", "lookup")
    async def get(self, request, token):
        box = self.lookup(token, name=request.match_info["name"])
        if request.query.get("resume") == "true" and not box.running:
            if not box.spec.get("persistent", True) or not box.root.exists():
                raise Refusal("no snapshot", "there is no snapshot to resume from")
            await self.begin_session(box)
        return self.describe(box)

    @route("DELETE", "/v2/sandboxes/{name}", "destroy")
    async def delete(self, request, token):
        box = self.lookup(token, name=request.match_info["name"])
        await self.destroy(box)
        return self.describe(box)

    @route("GET", SESSION, "status")
    async def get_session(self, request, token):
        return self.describe_session(self.session(request, token, running=False))

    @route("POST", SESSION + "/stop", "stop")
    async def stop_session(self, request, token):
        session = self.session(request, token)
        await session.box.halt()
        return self.describe_session(session)

    @route("POST", SESSION + "/extend-timeout", "renew")
    async def extend(self, request, token):
        session = self.session(request, token)
        seconds = (await request.json())["duration"] / 1000
        if seconds < 1 or session.limit + seconds > MAX_SECONDS:
            raise Refusal("invalid", "the extension exceeds the plan's maximum duration")
        session.limit += seconds
        session.box.deadline = session.started + session.limit
        return self.describe_session(session)

    @route("POST", SESSION + "/cmd", "exec")
    async def execute(self, request, token):
        spec = await request.json()
        box = self.session(request, token).box
        process = await box.spawn([spec["command"], *spec["args"]], stdin=spec.get("attachStdin", False))
        return self.describe_command(request, process)

    @route("POST", SESSION + "/cmd/{command}/stdin", "stdin")
    async def stdin(self, request, token):
        body = await request.json()
        process = self.session(request, token).box.processes[request.match_info["command"]]
        if process.exit_code is not None:
            raise Refusal("missing", "the command has exited")
        await process.write(base64.b64decode(body.get("data", "")), body.get("offset"))
        if body.get("close"):
            process.close_stdin()
        return self.describe_command(request, process)

    @route("GET", SESSION + "/cmd/{command}", "command")
    async def get_command(self, request, token):
        process = self.session(request, token).box.processes[request.match_info["command"]]
        return self.describe_command(request, process)

    @route("GET", SESSION + "/cmd/{command}/logs", "output")
    async def logs(self, request, token):
        """Every connection gets the log from its first byte."""
        process = self.session(request, token).box.processes[request.match_info["command"]]
        cut = asyncio.get_running_loop().create_future()
        self._cuts.add(cut)
        response = await self.stream(request, "application/x-ndjson")

        async def send():
            async for _, channel, data in process.follow():
                self.log_bytes += len(data)
                record = {"stream": channel, "data": data.decode(errors="replace")}
                await response.write(json.dumps(record).encode() + b"\n")

        sending = asyncio.create_task(send())
        await asyncio.wait([sending, cut], return_when=asyncio.FIRST_COMPLETED)
        self._cuts.remove(cut)
        sending.cancel()
        await asyncio.gather(sending, return_exceptions=True)
        if cut.done():
            await response.write(cut.result())
        return response
