"""Reads a settings file in whichever encoding an editor saved it."""

import codecs
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from hermes_sdk import ConfigError

MAX_BYTES = 1_048_576
# These three count with aliases and references expanded.
MAX_DEPTH = 32
MAX_NODES = 100_000
MAX_CHARACTERS = 4_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class TextFile(NamedTuple):
    text: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """Other text, saved the way this file is."""
        return self.mark + text.encode(self.encoding)


def read_file(path: Path) -> TextFile | None:
    """None if there is no such file. One that exists and cannot be read is an error."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) and not os.path.samestat(status, os.stat(os.devnull)):
                raise ConfigError(f"{path} is not a regular file.", hint="Replace it with one.")
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError as error:
        if os.path.islink(path):
            raise ConfigError(f"{path} is a link to nothing.", hint="Repair or remove the link.") from error
        return None
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read: {error.strerror}.",
            hint="Check the owner and mode of the file and of its directory.",
        ) from error
    return decode(data, path)


def decode(data: bytes, path: Path) -> TextFile:
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of 1 MiB.", hint="Move data out of it.")
    mark, encoding = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))
    if not mark and b"\0" in data[:2]:
        encoding = "utf-16-be" if data.startswith(b"\0") else "utf-16-le"
    if mark and data.startswith(mark * 2):  # two tools each added one
        mark *= 2
    body = data[len(mark) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError as error:
        # An older encoding can only be guessed. In a comment, a wrong guess does no harm.
        if encoding == "utf-8" and re.sub(rb"(?m)(^|[ \t])#.*", b"", body).isascii():
            return TextFile(body.decode("latin-1"), "latin-1", mark)
        raise _not_text(path, body[: error.start].count(b"\n") + 1) from error
    if "\0" in text:
        raise _not_text(path, text.partition("\0")[0].count("\n") + 1)
    return TextFile(text, encoding, mark)


def newline_of(text: str) -> str:
    match = re.search(r"\r\n?|\n", text)
    return match[0] if match else "\n"


def _not_text(path: Path, line: int) -> ConfigError:
    return ConfigError(f"{path}, line {line}: the encoding is not UTF-8 or UTF-16.", hint="Save it as UTF-8.")
