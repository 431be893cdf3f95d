"""A stand-in for version 2 of Daytona's API: REST, and output as server-sent events."""

import base64
import json

from aiohttp import web

from tests.cloud.standins.base import Refusal
from tests.cloud.standins.http import HttpStandIn, route

PROCESSES = "/toolbox/{id}/processes"
DEFAULT_SECONDS = 300
WHEN = "2026-01-01T00:00:00Z"
PAGE = 2


def check_size(spec):
    """A reservation is raised to its minimum, and must then be within its limit and the maximum."""
    memory = max(spec.get("memory_mib", 1024), 512)
    reserved = {
        "cores_max": (max(spec.get("cpu", 0), 0.125, memory / 4096), 8),
        "memory_max_mib": (memory, 32768),
        "disk_max_mib": (max(spec["disk_mib"], 10240) if "disk_mib" in spec else 512, 262144),
    }
    for limit, (size, maximum) in reserved.items():
        if not size <= spec.get(limit, maximum) <= maximum:
            raise Refusal("invalid", f"{limit} must be at least {size} and at most {maximum}")
    if spec.get("cores_max", 0) % 0.5:
        raise Refusal("invalid", "cores_max must be a multiple of 0.5")


class DaytonaStandIn(HttpStandIn):
    errors = {
        "quota": (429, "LIMIT_EXCEEDED"),
        "rate": (429, "RATE_LIMITED"),
        "stopped": (409, "SANDBOX_NOT_RUNNING"),
        "no image": (404, "IMAGE_NOT_FOUND"),
    }

    def __init__(self, directory):
        self.images = {}
        super().__init__(directory)

    def reset(self):
        super().reset()
        self.search_lags = False
        self.evicts_output = False

    def error_body(self, code, message):
        source = "DAYTONA_PROXY" if code == "SANDBOX_NOT_RUNNING" else "DAYTONA_API"
        return {"code": code, "message": message, "source": source}

    def describe(self, box):
        return {
            "id": box.id,
            "name": box.name,
            "class": "linux",
            "status": "running" if box.running else box.rest,
            "labels": box.spec.get("labels", {}),
            "persistent": box.spec.get("persistent", False),
            "cpu": box.spec.get("cpu", 1),
            "cores_max": box.spec.get("cores_max", 1),
            "memory_mib": box.spec.get("memory_mib", 1024),
            "disk_mib": box.spec.get("disk_mib", 3072),
            "port_map": [],
            "region_id": "local",
            "toolbox_proxy_url": f"{self.url}/toolbox",
            "lifecycle_policy": {"wake_on_request": False, "timeout_seconds": box.policy["timeout_seconds"]},
        }

    def addressed(self, request, token, *, running=False):
        box = self.lookup(token, id=request.match_info["id"])
        if running and not box.running:
            raise Refusal("stopped", "the sandbox is not running")
        return box

    async def boot(self, box):
        box.rest = "booting"
        await box.boot()
        box.rest = "stopped"
        box.deadline = self.now() + box.policy["timeout_seconds"]

    async def expire(self, box):
        action = box.policy.get("on_timeout", "pause" if box.spec.get("persistent") else "delete")
        box.rest = "paused" if action == "pause" else "stopped"
        await (self.destroy(box) if action == "delete" else box.halt())

    # Images

    @route("POST", "/images", "image")
    async def pull(self, request, token):
        spec = await request.json()
        failed = "no-such-image" in spec["source"]["ref"]
        self.images[spec["name"]] = {
            **dict.fromkeys(("anonymous", "default", "deprecated", "format_outdated", "platform"), False),
            "class": "linux",
            "created_at": WHEN,
            "updated_at": WHEN,
            "format_version": 1,
            "origin": "pull",
            "region_id": "local",
            "region_ids": [],
            "retention": "permanent",
            "id": spec["name"],
            "name": spec["name"],
            "source": spec["source"],
            **({"status": "failed", "error": "manifest unknown"} if failed else {"status": "ready"}),
        }
        return {"id": spec["name"], "status": "pending"}

    @route("*", "/images/{name}", "image")
    async def image(self, request, token):
        name = request.match_info["name"]
        if name not in self.images:
            raise Refusal("no image", "no such image")
        return self.images.pop(name) if request.method == "DELETE" else self.images[name]

    # Sandboxes

    @route("POST", "/sandboxes", "create")
    async def create(self, request, token):
        spec = await request.json()
        check_size(spec)
        if "image" in spec and spec["image"] not in self.images:
            raise Refusal("no image", "the image is not registered")
        box = self.box(spec["name"], token)
        if not box or box.spec != spec:  # The same request again gets the same sandbox.
            blocked = bool((spec.get("network_policy") or {}).get("block_all"))
            box = self.add_box(spec["name"], token, spec, blocked=blocked)
            box.policy = {"timeout_seconds": DEFAULT_SECONDS, **spec.get("lifecycle_policy", {})}
            await self.boot(box)
        return self.describe(box)

    @route("GET", "/sandboxes/{id}/network-policy", "policy")
    async def network_policy(self, request, token):
        asked = self.addressed(request, token).spec.get("network_policy")
        rules = asked and {"version": 1, "allow_cidrs": [], **asked}
        policy = {"desired": rules, "applied": rules, "desired_revision": 1}
        return web.json_response(policy, headers={"ETag": '"1"'})

    @route("GET", "/sandboxes/search", "lookup")
    async def search(self, request, token):
        start = int(request.query.get("cursor", 0))
        labels = json.loads(request.query.get("labels", "{}"))
        found = [
            self.describe(box)
            for box in ([] if self.search_lags else self.boxes)
            if box.owner == token
            and box.name.startswith(request.query.get("name_prefix", ""))
            and labels.items() <= box.spec.get("labels", {}).items()
        ]
        return {
            "sandboxes": found[start : start + PAGE],
            "total": len(found),
            "total_relation": "eq",
            "next_cursor": str(start + PAGE) if len(found) > start + PAGE else None,
        }

    @route("GET", "/sandboxes/batch-wait", "status")
    async def batch_wait(self, request, token):
        ids = request.query["ids"].split(",")
        return {"sandboxes": [self.describe(b) for b in self.boxes if b.owner == token and b.id in ids]}

    @route("GET", "/sandboxes/{id}", "status")
    async def get(self, request, token):
        return self.describe(self.addressed(request, token))

    @route("DELETE", "/sandboxes/{id}", "destroy")
    async def delete(self, request, token):
        await self.destroy(self.addressed(request, token))
        return {}

    @route("POST", "/sandboxes/{id}/stop", "stop")
    async def stop_sandbox(self, request, token):
        box = self.addressed(request, token, running=True)
        if not box.spec.get("persistent"):
            raise Refusal("invalid", "only a persistent sandbox can stop")
        await box.halt()
        return {}

    @route("POST", "/sandboxes/{id}/{verb:start|resume}", "resume")
    async def resume(self, request, token):
        box = self.addressed(request, token)
        if not box.running and box.rest != "booting":
            if request.match_info["verb"] != {"stopped": "start", "paused": "resume"}[box.rest]:
                raise Refusal("conflict", f"the sandbox is {box.rest}")
            await self.boot(box)
        return {}

    @route("PATCH", "/sandboxes/{id}/lifecycle-policy", "renew")
    async def update_policy(self, request, token):
        box = self.addressed(request, token)
        box.policy |= await request.json()
        if box.running:
            box.deadline = self.now() + box.policy["timeout_seconds"]
        return self.describe(box)

    @route("POST", "/sandboxes/{id}/access-token", "token")
    async def access_token(self, request, token):
        self.addressed(request, token)
        expiry = "2099-01-01T00:00:00Z"
        return {"access_token": token, "token_type": "Bearer", "expires_at": expiry, "operations": []}

    # Processes

    def process(self, request, token):
        processes = self.addressed(request, token, running=True).processes
        if request.match_info["process"] not in processes:
            raise Refusal("missing", "no such process")
        return processes[request.match_info["process"]]

    @route("POST", PROCESSES, "exec")
    async def execute(self, request, token):
        spec = await request.json()
        box = self.addressed(request, token, running=True)
        process = await box.spawn(spec["argv"], stdin=spec["stdin"] == "open")
        fixed = {"createdAt": WHEN, "cwd": "/root", "state": "running", "truncatedHead": False}
        return {**spec, **fixed, "id": process.id}

    @route("POST", PROCESSES + "/{process}/stdin", "stdin")
    async def stdin(self, request, token):
        body = await request.json()
        process = self.process(request, token)
        await process.write(base64.b64decode(body["data"]))
        if body["eof"]:
            process.close_stdin()
        return {}

    @route("GET", PROCESSES + "/{process}/logs", "output")
    async def logs(self, request, token):
        process = self.process(request, token)
        response = await self.stream(request, "text/event-stream")

        async def send(event, **data):
            await response.write(f"event: {event}\ndata: {json.dumps(data)}\n\n".encode())

        async for index, channel, data in process.follow(int(request.query.get("cursor", 0))):
            cursor = str(index + 1)
            if self.evicts_output:
                await send("warning", cursor=cursor, message="frames evicted", firstAvailableCursor=cursor)
                continue
            binary = request.query["encoding"] == "base64"
            text = base64.b64encode(data).decode() if binary else data.decode(errors="replace")
            await send("log", cursor=cursor, channel=channel, data=text, timestamp=0)
        await send("eof", cursor=str(len(process.frames)))
        return response
