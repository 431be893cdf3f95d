"""Text that people write: the one place where their files are decoded, and the limits on those files."""

import codecs
import json
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from hermes_sdk.errors import ConfigError

MAX_BYTES = 1_048_576
# These three count with aliases and references expanded.
MAX_DEPTH = 32
MAX_NODES = 100_000
MAX_CHARACTERS = 4_000_000


class Bare(str):
    """Text without quotes. The setting's type decides whether `off` or `3.10` is more than text."""

    __slots__ = ()


class TextFile(NamedTuple):
    text: str = ""
    """A byte that is not Unicode, as from a code page, stands here as a lone surrogate."""
    encoding: str = "utf-8"
    data: bytes = b""

    @property
    def is_unicode(self) -> bool:
        return not re.search("[\udc80-\udcff]", self.text)

    def encode(self, text: str) -> bytes:
        """Other text, saved the way this file is: with its marks, its byte order and its stray bytes."""
        codec = self.encoding.removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):  # under these names, Python would write in its own byte order
            codec += "-le" if self.data.startswith(codecs.BOM_UTF16_LE) else "-be"
        errors = "strict" if self.is_unicode else "surrogateescape"
        return self.data.removesuffix(self.text.encode(codec, errors)) + text.encode(codec, errors)


def read_bytes(path: Path) -> bytes | None:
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
    return data


def decode(data: bytes, path: Path) -> TextFile:
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of 1 MiB.", hint="Move data out of it.")
    # JSON's rule fits any text that starts in ASCII. Statistical detectors misread short files.
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding, "surrogateescape").lstrip("\ufeff")  # two tools may each add a mark
    except UnicodeDecodeError as error:
        raise not_text(path, data.count(b"\n", 0, error.start) + 1) from error
    return TextFile(text, encoding, data)


def not_text(path: Path, line: int) -> ConfigError:
    return ConfigError(f"{path}, line {line}: the encoding is not UTF-8 or UTF-16.", hint="Save it as UTF-8.")
