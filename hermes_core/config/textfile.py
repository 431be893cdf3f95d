"""The text of config.yaml and .env, where a misread path or password would do harm unnoticed."""

import re
from pathlib import Path

from hermes_sdk._text import TextFile, decode, not_text, read_bytes


def read_file(path: Path) -> TextFile | None:
    """None if there is no such file. One that exists and cannot be read is an error."""
    return None if (data := read_bytes(path)) is None else settings_text(data, path)


def settings_text(data: bytes, path: Path) -> TextFile:
    file = decode(data, path)
    # A code page can only be guessed. In a comment, a wrong guess does no harm.
    certain = file.is_unicode
    for number, line in enumerate(file.text.split("\n"), 1):
        if "\0" in line or not (certain or re.sub(r"(^|[ \t])#.*", "", line).isascii()):
            raise not_text(path, number)
    return file


def newline_of(text: str) -> str:
    match = re.search(r"\r\n?|\n", text)
    return match[0] if match else "\n"
