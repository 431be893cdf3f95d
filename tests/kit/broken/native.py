"""Backends that declare a file API or separate stderr, and get it wrong."""

import subprocess
from pathlib import Path
from urllib.parse import unquote

from hermes_sdk import Capability, OneShotEnvironment, SandboxGone
from tests.kit.broken.entry import Broken
from tests.kit.sound import Host, variant


class Api(OneShotEnvironment):
    """Sound in both."""

    max_file_bytes = 1 << 20

    def run(self, command, timeout):
        stdout, stderr, code = Api.run_apart(self, command, timeout)
        return stdout + stderr, code

    def run_apart(self, command, timeout):
        done = subprocess.run(
            command, shell=True, input=b"", capture_output=True, timeout=timeout, env=self.scope.environ
        )
        return done.stdout, done.stderr, done.returncode

    def write_file(self, path, data):
        Path(path).write_bytes(data)

    def read_file(self, path):
        return Path(path).read_bytes()


def api(**methods):
    capabilities = frozenset({Capability.FILES, Capability.STDERR})
    return variant(Host, environment=variant(Api, **methods), capabilities=capabilities)


def streams(change):
    def run_apart(self, command, timeout):
        stdout, stderr, code = Api.run_apart(self, command, timeout)
        return *change(stdout, stderr), code

    return api(run_apart=run_apart)


def appends(self, path, data):
    with open(path, "ab") as file:
        file.write(data)


def takes_every_404_for_the_sandbox(self, path):
    if not Path(path).exists():
        raise SandboxGone("404")
    return Api.read_file(self, path)


def skips_hidden_directories(self, path, data):
    if "/." not in path:
        Api.write_file(self, path, data)


def as_text(data):
    return data.decode(errors="replace").encode()


BROKEN = [
    Broken(
        "uploads as text",
        "native_files.exact_bytes",
        api(write_file=lambda self, path, data: Api.write_file(self, path, as_text(data))),
    ),
    Broken(
        "downloads as text",
        "native_files.exact_bytes",
        api(read_file=lambda self, path: as_text(Api.read_file(self, path))),
    ),
    Broken("appends to a file", "native_files.replaces", api(write_file=appends)),
    Broken(
        "pastes the path into a URL",
        "native_files.odd_names",
        api(read_file=lambda self, path: Api.read_file(self, unquote(path.partition("#")[0]))),
    ),
    Broken(
        "downloads less than it says",
        "native_files.largest_piece",
        api(read_file=lambda self, path: Api.read_file(self, path)[:500_000]),
    ),
    Broken(
        "takes a missing file for a missing sandbox",
        "native_files.missing",
        api(read_file=takes_every_404_for_the_sandbox),
    ),
    Broken("skips hidden directories", "native_files.transfers", api(write_file=skips_hidden_directories)),
    Broken("merges the streams", "stderr.apart", streams(lambda out, error: (out + error, b""))),
    Broken("decodes stderr", "stderr.exact_bytes", streams(lambda out, error: (out, as_text(error)))),
    Broken("cuts long output", "stderr.long_output", streams(lambda out, error: (out[:1_000_000], error))),
]
