"""Clients that do what a library's client would not: stop halfway, or send without waiting."""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import warm
from tests.support.doors import TOKEN


def begin_request(gateway, method, path, body=b"", *, length=None, version="1.1"):
    """A socket on which the request was sent. It reads nothing, and has little room for the answer."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    client.settimeout(30)
    client.connect((gateway.base_url.host, gateway.base_url.port))
    head = (
        f"{method} {path} HTTP/{version}\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {length or len(body)}\r\n\r\n"
    )
    client.sendall(head.encode() + body)
    return client


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def wait_until_still(measure):
    """Until a number above 0 has stopped growing."""
    earlier = None
    while not (now := measure()) or now != earlier:
        earlier = now
        time.sleep(0.5)


class Pipeline:
    """A client of a real `hermes mcp`. What one `send` gets arrives together."""

    def __init__(self, process):
        self.process = process
        self.answers = {}
        self._last_id = 0
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        self._write({"id": 0, "method": "initialize", "params": hello})
        self.answer(0)
        self._write({"method": "notifications/initialized"})

    def send(self, *calls):
        """Takes pairs of a tool and its arguments, and returns their ids."""
        ids = range(self._last_id + 1, self._last_id + 1 + len(calls))
        self._last_id = ids[-1]
        self._write(
            *(
                {"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
                for id, (tool, arguments) in zip(ids, calls, strict=True)
            )
        )
        return ids

    def cancel(self, *ids):
        self._write(*({"method": "notifications/cancelled", "params": {"requestId": id}} for id in ids))

    def answer(self, id):
        """The structured result, or the text of an error."""
        while id not in self.answers:
            message = json.loads(self.process.stdout.readline())
            self.answers[message.get("id")] = message
        result = self.answers[id]["result"]
        return result["content"][0]["text"] if result.get("isError") else result.get("structuredContent")

    def together(self, *calls):
        return [*map(self.answer, self.send(*calls))]

    def call(self, tool, **arguments):
        return self.together((tool, arguments))[0]

    def _write(self, *messages):
        self.process.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages))
        self.process.stdin.flush()


@contextmanager
def pipeline(machine):
    environ = {**os.environ, "PYTHONPATH": str(machine.site)}
    with subprocess.Popen(
        warm.command(["mcp"], environ), env=environ, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Pipeline(process)
        finally:
            process.terminate()
