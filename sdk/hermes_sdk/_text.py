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

# Two tools may each add a byte order mark, and another may then append text in a code page.
_MARKS = re.compile("^(?:\ufeff|\xef\xbb\xbf)+")


class Bare(str):
    """Text without quotes. The setting's type decides whether `off` or `3.10` is more than text."""

    __slots__ = ()


class TextFile(NamedTuple):
    text: str = ""
    encoding: str = "utf_8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """Other text, saved the way this file is."""
        return self.mark + text.encode(self.encoding)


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
    from charset_normalizer import from_bytes  # a bundle has none, and an absent file needs none

    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of 1 MiB.", hint="Move data out of it.")
    # With no sample to judge, the first candidate that fits wins. Judging misreads short UTF-8 files.
    candidates = [json.detect_encoding(data).removesuffix("-sig"), "cp1252", "latin_1"]
    match = from_bytes(data, steps=1, chunk_size=0, cp_isolation=candidates, preemptive_behaviour=False)[0]
    text, encoding = _MARKS.sub("", str(match)), match.encoding
    if encoding in ("utf_16", "utf_32"):  # under these names, Python would write in its own byte order
        encoding += "_le" if data.startswith(codecs.BOM_UTF16_LE) else "_be"
    return TextFile(text, encoding, data.removesuffix(text.encode(encoding)))
