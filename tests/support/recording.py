"""A plugin that records what the core asks of it, and runs commands in a directory of its own."""

import json

from tests.support.machine import write
from tests.support.plugins import directory_plugin

_SOURCE = """
import json, os, shutil, subprocess
from pathlib import Path

from hermes_sdk import SandboxGone, SandboxInfo, StreamEnvironment, TerminalEnvironmentProvider

ROOT = Path({root!r})

def record(event, **fields):
    with open(ROOT / "events", "a") as file:
        print(json.dumps({{"event": event, **fields}}), file=file)

class Live(StreamEnvironment):
    def start(self, argv):
        return self.spawn(["env", "-C", str(self.disk), f"HOME={{self.disk}}", *argv])

    def diagnose(self, stderr):
        return None if self.disk.exists() else SandboxGone("The disk is gone.")

    def teardown(self):
        record("cleanup", task_id=self.disk.name)
        if not self.persistent:
            shutil.rmtree(self.disk, ignore_errors=True)

class Bare:
    def execute(self, command, timeout=None, **kwargs):
        record("execute", command=command)
        if "explode" in command:
            raise RuntimeError("token " + os.environ["BOX_TOKEN"])
        streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        environ = {{**os.environ, "HOME": str(self.disk)}}
        done = subprocess.run(["sh", "-c", command], cwd=self.disk, env=environ, timeout=timeout, **streams)
        return {{"output": done.stdout.decode(errors="replace"), "exit_code": done.returncode}}

    cleanup = Live.teardown

class Provider(TerminalEnvironmentProvider):
    name = "box"
    default_cwd = "~"
{members}
    def create_environment(self, **arguments):
        record("create", **arguments)
        box = Bare() if {bare} else Live(cwd=arguments["cwd"], scope=self.scope)
        box.disk = ROOT / "disks" / arguments["task_id"]
        box.disk.mkdir(parents=True, exist_ok=True)
        box.persistent = arguments["container_config"].get("container_persistent", True)
        return box

    def list_sandboxes(self):
        return [SandboxInfo(disk.name) for disk in ROOT.glob("disks/*")]

    def remove_sandbox(self, task_id):
        shutil.rmtree(ROOT / "disks" / task_id, ignore_errors=True)

def register(ctx):
    ctx.register_terminal_environment_provider(Provider())
"""


class Box:
    """Installs the plugin `box` and selects it. `terminal` is more YAML for that section."""

    def __init__(self, machine, terminal="", *, bare=False, **flags):
        self.root = machine.root / "box"
        self.root.mkdir(exist_ok=True)
        write(machine.home / "config.yaml", f"terminal: {{backend: box, {terminal}}}\n")
        members = "".join(f"    {name} = {value!r}\n" for name, value in flags.items())
        directory_plugin(machine, "box", _SOURCE.format(root=str(self.root), members=members, bare=bare))

    def events(self, kind):
        path = self.root / "events"
        events = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
        return [event for event in events if event["event"] == kind]

    def disks(self):
        return sorted(self.root.glob("disks/*"))
