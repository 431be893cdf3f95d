"""Reads the source of a plugin written for Hermes Agent, whose manifest says little about it."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hermes_core.plugins.candidate import Candidate
from hermes_core.plugins.index import Index, Reading

MAX_FILES = 500

_OTHER_KINDS = {"exclusive", "platform", "model-provider"}
_NOT_SOURCE = {"tests", "node_modules", "venv", "__pycache__"}
_TERMINAL = re.compile(rb"register_terminal_environment_provider|terminal_env_(provider|registry)|hermes_sdk")
_REGISTRATION = re.compile(rb"\bregister_(\w+)\(")
_VARIABLE = re.compile(rb"""["']([A-Z][A-Z0-9_]{2,})["']""")


class Survey(NamedTuple):
    other_kind: bool
    """It extends some other part of Hermes Agent, so it is none of our business."""
    variables: frozenset[str]
    """The names that it may look up with `os.getenv`."""
    revision: str
    """Changes when the source does."""


def survey(candidate: Candidate, index: Index) -> Survey:
    found = index.get(f"source:{candidate.location}", partial(_read_source, candidate.location))
    manifest, registered = candidate.manifest, found["registers"]
    if manifest.kind == "backend":  # also the kind of browser, search and image providers
        other_kind = any(name.endswith("provider") for name in registered)
    else:
        other_kind = manifest.kind in _OTHER_KINDS or bool(registered) or "kind" in manifest.raw
    return Survey(other_kind and not found["terminal"], frozenset(found["variables"]), found["revision"])


@lru_cache(maxsize=64)
def lacking(location: str, revision: str) -> tuple[str, ...]:
    """The agent's names that the source uses and we do not have, also in functions that have not run."""
    from hermes_core.compat.missing import missing_names

    return tuple(missing_names(_python_files(islice(_walk(location), MAX_FILES))))


def _read_source(location: str) -> Reading:
    from hashlib import sha256  # not needed while the index is current

    sources = list(islice(_walk(location), MAX_FILES))
    text = b"\n".join(file.read_bytes() for file in _python_files(sources) if os.access(file, os.R_OK))
    found = {
        "terminal": bool(_TERMINAL.search(text)),
        "registers": sorted({name.decode() for name in _REGISTRATION.findall(text)}),
        "variables": sorted({name.decode() for name in _VARIABLE.findall(text)}),
        "revision": sha256(text).hexdigest()[:16],
    }
    return Reading(found, sources or None)


def _python_files(paths: Iterable[str]) -> list[Path]:
    return [Path(path) for path in paths if path.endswith(".py") and os.path.isfile(path)]


def _walk(location: str) -> Iterator[str]:
    """Python files, and their directories so that a new file is noticed."""
    if os.path.isfile(location):
        yield location
    for directory, children, files in os.walk(location):
        children[:] = sorted(name for name in children if name not in _NOT_SOURCE and name.isidentifier())
        yield directory
        yield from (os.path.join(directory, name) for name in sorted(files) if name.endswith(".py"))
