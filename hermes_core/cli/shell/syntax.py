"""Whether typed text is a whole command yet."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator

_UNFINISHED = re.compile(rb"unexpected end of file|unexpected EOF|delimited by end-of-file")


def is_complete(text: str) -> bool:
    """False inside a quote, a block, a pipeline or a here-document. The sandbox reports other errors."""
    bash = shutil.which("bash")
    if bash is None:
        return not text.endswith("\\")
    if text.endswith("\\"):  # `fi` is an error on a line of its own, but only a word on a continued one
        return b"`fi'" in _complaints(bash, f"{text}\n fi")
    return not _UNFINISHED.search(_complaints(bash, text))


def whole_commands(lines: Iterable[str]) -> Iterator[str]:
    text = ""
    for line in lines:
        text += line
        if is_complete(text.removesuffix("\n")):
            yield text.removesuffix("\n")
            text = ""
    if text:
        yield text


def _complaints(bash: str, text: str) -> bytes:
    # With -n the host's bash parses and runs nothing.
    return subprocess.run(
        [bash, "--norc", "-O", "extglob", "-n"],
        input=f"{text}\n".encode(errors="replace"),
        env={"LC_ALL": "C"},
        capture_output=True,
    ).stderr
