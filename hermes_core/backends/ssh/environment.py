"""A shell on another machine, over one connection."""

import re
import shlex

from hermes_core.backends.ssh.client import Client
from hermes_sdk import BackendError, Stream, StreamEnvironment


class SshEnvironment(StreamEnvironment):
    def __init__(self, client: Client, *, cwd: str, timeout: float) -> None:
        super().__init__(cwd=cwd, timeout=timeout, scope=client.scope)
        self.client = client

    def start(self, argv: list[str]) -> Stream:
        return self.spawn([*self.client.prefix, for_any_shell(argv)])

    def diagnose(self, stderr: str) -> BackendError | None:
        return self.client.explain(stderr)


def for_any_shell(argv: list[str]) -> str:
    """A command line that bash, csh and fish all read alike, since the login shell gets it first.

    They disagree about quotes, `!` and newlines, so those travel as octal escapes for `sh` to decode.
    """
    line = shlex.join(argv).encode()
    escaped = re.sub(rb"[^A-Za-z0-9 /.=_-]", lambda found: b"\\%03o" % found[0][0], line).decode()
    return f"""exec sh -c 'eval "$(printf "exec {escaped}")"'"""
