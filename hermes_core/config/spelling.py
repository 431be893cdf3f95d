"""Tells a slip of the hand from a key that belongs to another program."""

from collections.abc import Iterable
from functools import lru_cache

from hermes_core.config.keys import AGENT_KEYS, SECTIONS, SETTINGS, VARIABLE_KEYS, KeyPath

_SYNONYMS = {"terminal.env": "terminal.backend", "terminal.env_type": "terminal.backend"}
_WORDS = {word for key in SETTINGS for word in key.rpartition(".")[2].split("_")}


def closest(word: str, candidates: Iterable[str], cutoff: float = 0.8) -> str | None:
    from difflib import get_close_matches  # most starts meet no slip

    by_form = {_form(candidate): candidate for candidate in candidates}
    matches = get_close_matches(_form(word)[:100], by_form, n=1, cutoff=cutoff)
    return by_form[matches[0]] if matches else None


@lru_cache(maxsize=1024)
def intended_key(path: KeyPath) -> str | None:
    """The setting that an unknown key probably stands for."""
    key, name = ".".join(path), _form(path[-1])
    if key in AGENT_KEYS or key in SETTINGS:
        return None
    if len(path) == 1 and "." in name:
        return closest(name, SETTINGS, cutoff=0.9)
    if len(path) == 1:  # a section's name, or a setting that lost its indentation
        if f"terminal.{name}" in SETTINGS:
            return f"terminal.{name}"
        if name == "deny":
            return "approvals.deny"
        if name.upper() in VARIABLE_KEYS:
            return VARIABLE_KEYS[name.upper()]
        # Most sections are another program's. Passing over them here keeps difflib out of start-up.
        similar = [top for top in (*SECTIONS, "command_allowlist") if len(set(top) ^ set(name)) <= 2]
        return closest(name, similar, cutoff=0.82) if similar else None
    if name in SETTINGS or name in SECTIONS:  # indented too far
        return name
    if name.endswith("_image"):  # any plugin may have one, so only the backend's name can be misspelt
        stem = name.removesuffix("_image")
        backends = [
            known[len("terminal.") : -len("_image")] for known in SETTINGS if known.endswith("_image")
        ]
        match = closest(stem, [backend for backend in backends if stem == backend or backend not in stem])
        return match and f"terminal.{match}_image"
    siblings = [known.partition(".")[2] for known in SETTINGS if known.startswith(f"{path[0]}.")]
    match = closest(name, siblings)
    if match and (_differ_in_a_word(name, match) or _has_a_backends_prefix(path, match)):
        match = None
    return _SYNONYMS.get(key) or (match and f"{path[0]}.{match}")


def intended_variable(name: str) -> str | None:
    """The `TERMINAL_*` variable that an unknown one probably stands for."""
    suffix = name.lower().removeprefix("terminal_")
    key = f"terminal.{suffix}"
    meant = key if key in SETTINGS else intended_key(("terminal", suffix))
    if not meant and closest(suffix, ["env"], cutoff=0.65):
        meant = "terminal.backend"
    return next((variable for variable, known in VARIABLE_KEYS.items() if known == meant), None)


def _differ_in_a_word(name: str, known: str) -> bool:
    """`clone_timeout_seconds` is another setting than `load_timeout_seconds`, however much they share."""
    words, known_words = name.split("_"), known.split("_")
    own = "_".join(word for word in words if word not in known_words)
    missing = "_".join(word for word in known_words if word not in words)
    return bool(own and missing) and not closest(own, [missing], cutoff=0.6)


def _has_a_backends_prefix(path: KeyPath, known: str) -> bool:
    """A plugin may have `terminal.box_container_memory`, beside our `terminal.container_memory`."""
    prefix, _, rest = path[-1].partition(f"_{known}")
    return path[0] == "terminal" and prefix != path[-1] and not rest and prefix not in _WORDS


def _form(word: str) -> str:
    return word.strip().lower().replace("-", "_").replace(" ", "_")
