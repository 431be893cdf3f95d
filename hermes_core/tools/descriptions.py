"""What a model is told about a tool. The tool's docstring is the one source."""

import inspect
import re
from collections.abc import Callable
from typing import NamedTuple


class Description(NamedTuple):
    text: str
    arguments: dict[str, str]


def describe(tool: Callable[..., object]) -> Description:
    text, _, listed = (inspect.getdoc(tool) or "").partition("\n\nArgs:\n")
    arguments = re.findall(r"^ {4}(\w+): (.+(?:\n {8}.+)*)", listed, re.MULTILINE)
    paragraphs = "\n\n".join(map(_unwrapped, text.split("\n\n")))
    return Description(paragraphs, {name: _unwrapped(words) for name, words in arguments})


def _unwrapped(text: str) -> str:
    return " ".join(text.split())
