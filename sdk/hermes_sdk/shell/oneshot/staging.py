"""Shell statements that put a command's files into its directory in the sandbox."""

import binascii
from collections.abc import Iterator
from shlex import quote

from hermes_sdk.errors import FileError
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.snippets import one_line, script, sweep_script

LASTING_FILES = (
    "Files in the sandbox's $TMPDIR or /tmp must last from one call to the next. Where they cannot, an "
    "environment with its own `execute` can name another directory in `get_temp_dir()`."
)


def library(transport: str) -> str:
    shell = quote(one_line("command.sh"))
    return f"hs_command_shell={shell}\n{sweep_script()}{script('oneshot.sh')}{script(transport)}"


class Staging:
    """Yields statements of about `limit` bytes at most. Then `size` is what the files must add up to."""

    def __init__(self, setup: str, request: Request, limit: int) -> None:
        self.size = 0
        self._texts = {"setup": setup, "command": request.command}
        self._request = request
        self._piece = limit * 3 // 4 - 64

    def __iter__(self) -> Iterator[str]:
        for name, text in self._texts.items():
            data, word = to_bytes(text), quote(text)
            # Short text stays readable in a vendor's log.
            if len(to_bytes(word)) <= self._piece and text.replace("\n", "").isprintable():
                self.size += len(data)
                yield f'printf %s {word} >"$hs_dir/{name}"\n'
            else:
                for start in range(0, len(data), self._piece):
                    yield self._append(name, data[start : start + self._piece])
        try:
            for piece in self._request.input_pieces(self._piece):
                yield self._append("input", piece)
        except (OSError, ValueError) as error:
            raise FileError(
                f"The command did not run, because its input could not be read: {error}"
            ) from error

    def _append(self, name: str, data: bytes) -> str:
        self.size += len(data)
        return f'echo {binascii.b2a_base64(data, newline=False).decode()} | base64 -d >>"$hs_dir/{name}"\n'


def staging_failed() -> FileError:
    return FileError(
        "The command did not run, because it could not be stored in the sandbox.",
        hint="The sandbox needs room in a writable $TMPDIR or /tmp, and the tools base64 and mkfifo. "
        + LASTING_FILES,
    )
