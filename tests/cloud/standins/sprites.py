"""A stand-in for Fly.io Sprites: REST, and a WebSocket for each command."""

import asyncio
import re

from aiohttp import WSMsgType, web

from tests.cloud.standins.base import Refusal
from tests.cloud.standins.http import HttpStandIn, route

STDIN, STDOUT, STDERR, EXIT, STDIN_EOF = range(5)
LINGER_SECONDS = 1  # A command outlives its connection. The service gives it ten seconds.
PAGE = 2  # Small, so that listing must turn pages.


class SpritesStandIn(HttpStandIn):
    errors = {
        "rate": (429, "sprite_creation_rate_limited"),
        "quota": (429, "concurrent_sprite_limit_exceeded"),
    }

    def error_body(self, code, message):
        return {"error": code, "message": message}

    def describe(self, box):
        return {"id": box.id, "name": box.name, "status": "running", "labels": box.spec.get("labels", [])}

    @route("POST", "/v1/sprites", "create")
    async def create(self, request, token):
        spec = await request.json()
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", spec["name"]):
            raise Refusal("invalid", "the name must be a host name")
        spec.pop("config", None)  # The API accepts a size and a region, and ignores them.
        box = self.add_box(spec["name"], token, spec)
        await box.boot()
        return self.describe(box)

    @route("GET", "/v1/sprites", "list")
    async def list_page(self, request, token):
        start = int(request.query.get("continuation_token", 0))
        prefix = request.query.get("prefix", "")
        found = [box for box in self.boxes if box.owner == token and box.name.startswith(prefix)]
        return {
            "sprites": [self.describe(box) for box in found[start : start + PAGE]],
            "has_more": len(found) > start + PAGE,
            "next_continuation_token": str(start + PAGE),
        }

    @route("GET", "/v1/sprites/{name}", "lookup")
    async def get(self, request, token):
        return self.describe(self.lookup(token, name=request.match_info["name"]))

    @route("DELETE", "/v1/sprites/{name}", "destroy")
    async def delete(self, request, token):
        await self.destroy(self.lookup(token, name=request.match_info["name"]))
        return web.Response(status=204)

    @route("GET", "/v1/sprites/{name}/exec", "exec")
    async def execute(self, request, token):
        """The arguments are in the URL, which the server limits to 8 KiB."""
        box = self.lookup(token, name=request.match_info["name"])
        process = await box.spawn(request.query.getall("cmd"))
        socket = web.WebSocketResponse(max_msg_size=10 * 1024 * 1024, compress=False)
        await socket.prepare(request)
        sending = asyncio.create_task(self._send_output(process, socket))
        try:
            async for message in socket:
                if message.type == WSMsgType.BINARY and message.data[0] == STDIN:
                    await process.write(message.data[1:])
                elif message.type == WSMsgType.BINARY and message.data[0] == STDIN_EOF:
                    process.close_stdin()
        finally:
            asyncio.get_running_loop().call_later(LINGER_SECONDS, process.close_stdin)
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
        return socket

    async def _send_output(self, process, socket):
        async for _, channel, data in process.follow():
            await socket.send_bytes(bytes([STDOUT if channel == "stdout" else STDERR]) + data)
        await socket.send_bytes(bytes([EXIT, process.exit_code]))
        await socket.close()
