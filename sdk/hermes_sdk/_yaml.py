"""Reads a manifest into values that JSON can hold, without YAML 1.1's guesses."""

import codecs
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000


def read_mapping(path: Path) -> dict[str, Any]:
    """Raises OSError, or ValueError with the line and the cause."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1024} KiB")
    text = _decode(data).replace("\N{NO-BREAK SPACE}", " ")  # as in text copied from a web page
    try:
        documents = [_Values().of(node) for node in yaml.compose_all(text, yaml.SafeLoader)]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        cause = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        raise ValueError(f"{line}{cause}") from error
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    match [document for document in documents if document is not None]:
        case []:
            return {}
        case [dict() as mapping]:
            return mapping
    raise ValueError("it must be one mapping of `key: value` lines")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")


class _Values:
    """Counts as it converts, because aliases can make a short file describe a huge value."""

    def __init__(self) -> None:
        self._count = 0

    def of(self, node: yaml.Node) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES} values")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item) for item in node.value]
        return _scalar(node.tag.rpartition(":")[2], node.value)

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"line {line}: a key must be a name")
            converted = self.of(value)
            if own.setdefault(key.value, converted) != converted:
                raise ValueError(f"line {line}: {key.value} is given twice")
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise ValueError(f"line {node.start_mark.line + 1}: << takes mappings")
            own = base | own
        return own


def _scalar(tag: str, text: str) -> object:
    """`on`, `1.10`, `010`, `22:22` and dates stay text. The field's own type converts them later."""
    if tag == "null":
        return None
    if tag == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if tag in ("int", "float"):
        try:
            number = int(text) if tag == "int" else float(text)
        except ValueError:
            return text
        return number if str(number) == text else text
    return text
