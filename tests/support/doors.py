"""A test backend, and clients for the gateway and for the MCP server."""

import json
import os
import subprocess
from contextlib import contextmanager

import httpx

from tests.support import warm
from tests.support.machine import HERMES
from tests.support.plugins import install_plugin

TOKEN = "token-of-the-test-gateway"

# Runs on the host, in a way that shows. Its reviewer asks about a harmless word, so that tests of
# approvals never have to run a dangerous command.
BOX = """
from hermes_sdk import Review, StreamEnvironment, TerminalEnvironmentProvider, hookimpl

class Box(StreamEnvironment):
    def teardown(self):
        with open(self.scope.home / "teardowns", "a") as log:
            log.write("x")

class Provider(TerminalEnvironmentProvider):
    name = "box"
    description = "A box for tests."
    env_description = "a cardboard box"
    is_container = False
    strip_env_keys = frozenset({"BOX_TOKEN"})

    def create_environment(self, *, cwd, timeout, **kwargs):
        return Box(prefix=["env", "BACKEND=box"], cwd=cwd, timeout=timeout, scope=self.scope)

    @property
    def default_cwd(self):
        return str(self.scope.launch_dir)

@hookimpl
def hermes_terminal_providers():
    return [Provider()]

@hookimpl
def hermes_review_command(request):
    return Review("ask", "it says risky") if "risky" in request.command else None
"""


def install_box(machine):
    manifest = {
        "name": "box",
        "kind": "backend",
        "backends": ["box"],
        "strip_env_keys": ["BOX_TOKEN"],
        "hooks": ["hermes_terminal_providers", "hermes_review_command"],
    }
    install_plugin(machine, "box", BOX, manifest)


def teardowns(machine):
    log = machine.home / "teardowns"
    return len(log.read_text()) if log.exists() else 0


class Gateway(httpx.Client):
    """A client of a real `hermes serve`."""

    def __init__(self, process):
        self.process = process
        lines = [process.stdout.readline().partition(":") for _ in range(3)]
        self.banner = {name: value.strip() for name, _, value in lines}
        assert "Gateway" in self.banner, "the gateway did not start"
        super().__init__(
            base_url=self.banner["Gateway"],
            headers={"Authorization": f"Bearer {TOKEN}"},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            timeout=200,
            trust_env=False,
            verify=False,  # There is no TLS, and loading certificates is most of what a client costs.
        )

    def open(self, **body):
        """The path of a new session."""
        response = self.post("/api/sessions", json=body)
        assert response.status_code == 201, response.text
        return f"/api/sessions/{response.json()['id']}"

    def run(self, session, command, **body):
        response = self.post(f"{session}/run", json={"command": command, **body})
        assert response.status_code == 200, response.text
        return response.json()

    @contextmanager
    def events(self, session, command, **body):
        with self.stream("POST", f"{session}/stream", json={"command": command, **body}) as response:
            assert response.status_code == 200
            yield map(json.loads, response.iter_lines())


@contextmanager
def serving(machine, *options, before=(), env=None, prefix=(), cold=False):
    environ = {**os.environ, "PYTHONPATH": str(machine.site), "HERMES_SERVER_TOKEN": TOKEN, **(env or {})}
    arguments = [*before, "serve", "--port", "0", *options]
    argv = [*prefix, *HERMES, *arguments] if cold or prefix else warm.command(arguments, environ)
    with subprocess.Popen(
        argv, env=environ, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            with Gateway(process) as gateway:
                yield gateway
        finally:
            process.terminate()
            try:
                process.wait(120)
            finally:
                process.kill()


def mcp_client(machine, *options, **client_options):
    """The official client, over the standard streams of a real `hermes mcp`."""
    from mcp import Client, StdioServerParameters  # a second, which most workers need not spend

    environ = {**os.environ, "PYTHONPATH": str(machine.site)}
    program, *arguments = warm.command(["mcp", *options], environ)
    server = StdioServerParameters(command=program, args=arguments, env=environ)
    return Client(server, read_timeout_seconds=120, **client_options)
