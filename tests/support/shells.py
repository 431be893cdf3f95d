"""Each way in which the SDK can reach a shell, on this host."""

import os
import shutil
import subprocess

import pytest

from hermes_core.backends.local import LocalEnvironment
from hermes_sdk import Capability, OneShotEnvironment, ProviderScope, StreamEnvironment
from hermes_sdk.adapter import adapt

LIVE = ["direct", "relayed", "text_only", "vendor_stream"]
ONE_SHOT = [
    "calls_bash",
    "calls_dash",
    "calls_busybox",
    "calls_stdin",
    "stream_dash",
    "stream_busybox",
    "bare",
]
# Kinds that declare a second way in, and one whose vendor overrides `execute`.
BESIDE = [
    "second_relayed",
    "second_text_only",
    "second_stream_dash",
    "second_stream_busybox",
    "second_calls_dash",
]
EVERY_KIND = [*LIVE, *ONE_SHOT, *BESIDE, "relayed_no_perl", "second_relayed_no_perl", "own_execute"]
_TOOLS = (
    "base64 cat echo env grep head kill mkdir mkfifo mktemp rm rmdir seq setsid sleep tail touch tr wc yes"
)


def syntax_error_code(kind):
    """bash 4.4 gives 1 where later ones and other shells give 2."""
    if kind.endswith(("dash", "busybox")):
        return 2
    return subprocess.run(["bash", "-c", "eval 'if then fi'"], capture_output=True).returncode


class Calls(OneShotEnvironment):
    """Like a vendor's API: text only, and no input."""

    def run(self, command, timeout):
        return _call(command, timeout, self.scope.environ, stdin=subprocess.DEVNULL)


class CallsWithStdin(OneShotEnvironment):
    def run(self, command, timeout, stdin):
        return _call(command, timeout, self.scope.environ, input=stdin)


class Bare:
    """Swallows `cwd` and `stdin_data`, and cuts long output."""

    def __init__(self, cwd):
        self.cwd, self.commands, self.cleaned = cwd, [], 0

    def execute(self, command, timeout=None, **kwargs):
        self.commands.append(command)
        output, code = _call(command, timeout, os.environ, stdin=subprocess.DEVNULL, cwd=self.cwd)
        return {"output": output[:50_000], "returncode": code}

    def cleanup(self):
        self.cleaned += 1


class TextOnly(StreamEnvironment):
    text_only = True


class VendorStream(StreamEnvironment):
    """A stream that is no process of ours, and delivers its bytes in small pieces."""

    def start(self, argv):
        return _Trickle(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))


class _Trickle:
    def __init__(self, process):
        self.process, self.reads = process, 0

    def write(self, data):
        while data:
            data = data[self.process.stdin.write(data) :]

    def read(self):
        self.reads += 1
        return self.process.stdout.read((1, 7, 65536)[self.reads % 3])

    def close(self):
        self.process.stdin.close()
        self.process.wait()


class OwnExecute(StreamEnvironment):
    seen = 0

    def execute(self, command, timeout=None, **kwargs):
        self.seen += 1
        return super().execute(command, timeout, **kwargs)


def make_environment(kind, machine):
    options = {"cwd": str(machine.work), "timeout": 60}
    if kind.startswith("second_"):
        environment = make_environment(kind.removeprefix("second_"), machine)
        return adapt(environment, **options, capabilities={Capability.PARALLEL})
    if kind.endswith("_no_perl"):
        options["scope"] = ProviderScope(environ={**os.environ, "PATH": _path_of("bash", machine)})
    if kind.endswith(("_dash", "_busybox")):
        options["scope"] = ProviderScope(
            environ={**os.environ, "PATH": _path_of(kind.split("_")[1], machine)}
        )
    if kind == "bare":
        environment = adapt(Bare(machine.work), **options)
        environment.cwd_is_required = True
        return environment
    if kind.startswith("calls"):
        return (CallsWithStdin if kind == "calls_stdin" else Calls)(**options)
    if kind == "direct":
        return LocalEnvironment(**options)
    base = {"text_only": TextOnly, "vendor_stream": VendorStream, "own_execute": OwnExecute}.get(
        kind, StreamEnvironment
    )
    return base(prefix=[shutil.which("env")], **options)


def _path_of(shell, machine):
    """A PATH with no perl on it, and no other shell."""
    program = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
    directory = machine.root / f"bin-{shell}"
    directory.mkdir(exist_ok=True)
    for name in ("sh", *_TOOLS.split(), *(["bash", "dd"] if shell == "bash" else [])):
        target = program if name == "sh" or shell == "busybox" else shutil.which(name)
        if target and not (directory / name).exists():
            (directory / name).symlink_to(target)
    return str(directory)


def _call(command, timeout, environ, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["sh", "-c", command], timeout=timeout, env=environ, **streams, **options)
    return done.stdout.decode(errors="replace"), done.returncode
