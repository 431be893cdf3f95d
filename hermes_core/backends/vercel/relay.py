"""A process's output, in pieces of bounded size.

Vercel replays a command's log from its first byte on every connection, and cuts connections every few
minutes. So the process writes to a pipe, and one short command after another passes on what is in the pipe.
A reconnect then repeats only the current piece. The output is lines of base64.
"""

import subprocess
from collections.abc import Iterator

from vercel.sandbox import sync as sdk

from hermes_sdk.cloud import Service

READ_BYTES = 16384
READS_PER_PIECE = 256

# The inner shell holds the pipe open between two pieces, and for a while after the process has ended.
_HOLD = """
exec 3<&0 <&4 4<&-
(exec 5>/proc/self/fd/3 3<&-; echo $$; exec "$@" >&5 5>&-)
echo; exec sleep 30
"""
_START = 'exec 4<&0; : | sh -c "$0" hermes-relay "$@"'
_PIECE = 'dd if="/proc/$0/fd/3" bs="$1" count="$2" 2>/dev/null; echo !'
_END_OF_PIECE = "!\n"


class Relay:
    def __init__(self, service: Service, session: sdk.SyncSandboxRuntimeSession, argv: list[str]) -> None:
        self._service = service
        self._session = session
        process = session.create_process(
            "sh", ["-c", _START, _HOLD, *argv], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert process.stdin and process.stdout
        self.stdin = process.stdin
        with process.stdout:
            first = process.stdout.readline()
        if not first.endswith("\n"):
            raise BrokenPipeError("the log ended before its command")
        self._holder = first.strip()
        if not self._holder.isdigit():
            raise sdk.SandboxError("the shell did not start. The image needs `sh` and a mounted /proc")
        self._start_piece()

    def follow(self) -> Iterator[bytes]:
        """Goes on where the last call stopped."""
        while True:
            yield from self._rest_of_piece()
            if not self._delivered:
                return
            # Not repeatable: it may have started, and two readers would each get part of the output.
            self._service.call(self._start_piece)

    def _start_piece(self) -> None:
        arguments = ["-c", _PIECE, self._holder, str(READ_BYTES), str(READS_PER_PIECE)]
        self._piece = self._session.create_process("sh", arguments, stderr=subprocess.DEVNULL)
        self._delivered = 0
        self._is_fresh = True

    def _rest_of_piece(self) -> Iterator[bytes]:
        if not self._is_fresh:  # A handle's log can be read only once.
            self._piece = self._session.get_process(self._piece.id)
        self._is_fresh, seen = False, 0
        assert self._piece.stdout
        with self._piece.stdout as log:
            for line in log:
                if not line.endswith("\n"):
                    break
                text = line.removesuffix(_END_OF_PIECE)
                seen += len(text)
                if seen > self._delivered:
                    self._delivered = seen
                    yield text.encode()
                if text != line:
                    return
        if self._piece.returncode is None:
            raise BrokenPipeError("the log ended before its command")
        raise sdk.SandboxError("the command that passes on the output was killed")
