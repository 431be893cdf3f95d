"""`$NAME` in mounts and variables, which people write as they would in a shell or a Dockerfile."""

import os
import re
from collections.abc import Iterator, Mapping

from hermes_sdk import ConfigError, ProviderScope

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_IN_VOLUME = re.compile(rf"\$({_NAME})|\$\{{({_NAME})\}}|\$\([^)]*\)|`[^`]*`")
_IN_VALUE = re.compile(rf"\$(\$?)({_NAME})")


def expand_volume(volume: str, scope: ProviderScope) -> str:
    """With the host's variables. The core has already replaced each `${NAME}` that is set."""

    def value(found: re.Match[str]) -> str:
        if found[0] in ("$PWD", "$(pwd)", "`pwd`"):
            return str(scope.launch_dir.absolute())
        name = found[1] or found[2]
        if not name:
            raise _refusal(volume, f"no shell is there to run {found[0]}", "Write the path itself.")
        if given := scope.environ.get(name):
            if found[1] and name != "HOME" and "terminal.docker_volumes" in scope.pinned:
                hint = f"Ask your administrator to write the path itself, or ${{{name}}}."
                raise _refusal(volume, f"a pin takes no ${name} from your environment", hint)
            return given if found[1] else found[0]
        if volume.startswith("/") and os.path.exists(volume.partition(":")[0]):
            return found[0]  # part of a real name, as in $Recycle.Bin
        raise _refusal(volume, f"{name} is not set", f"Export {name}, or write the path itself.")

    return _IN_VOLUME.sub(value, volume)


def has_references(entries: Mapping[str, str]) -> bool:
    return any(map(_IN_VALUE.search, entries.values()))


def expand_variables(
    entries: Mapping[str, str], inside: Mapping[str, str], scope: ProviderScope
) -> dict[str, str]:
    """With the other entries and the container's variables. Any other `$` stays, as in a password."""

    def is_pinned(name: str) -> bool:
        return f"terminal.docker_env.{name}" in scope.pinned

    def expanded(name: str, under_way: frozenset[str]) -> str:
        def value(found: re.Match[str]) -> str:
            escaped, other = found.groups()
            if other not in entries and other not in inside:
                return found[0]
            if escaped:
                return found[0][1:]
            if other in entries and other not in under_way and (is_pinned(other) or not is_pinned(name)):
                return expanded(other, under_way | {other})
            return inside.get(other, "")

        text = entries[name]
        if name not in inside:  # an empty item in a search path would mean the current directory
            text = re.sub(rf":\${name}\b|^\${name}:", "", text)
        return _IN_VALUE.sub(value, text)

    return {name: expanded(name, frozenset({name})) for name in entries}


def doubts(entries: Mapping[str, str], inside: Mapping[str, str], scope: ProviderScope) -> Iterator[str]:
    """A sentence for each entry that is probably not what was meant."""
    for name, text in entries.items():
        for escaped, other in _IN_VALUE.findall(text):
            if not escaped and other not in entries and other not in inside and scope.secret(other):
                yield (
                    f"terminal.docker_env.{name} keeps the text ${other}, since the container has no such "
                    f"variable. For this machine's value, write ${{{other}}}."
                )
    path = entries.get("PATH")
    if path is None or "$PATH" in path:
        return
    remedy = "To add to the image's own, write it as /your/directory:$PATH, without braces."
    if not {"/bin", "/usr/bin"} & set(path.split(":")):
        yield f"terminal.docker_env.PATH has neither /bin nor /usr/bin, so most tools are not found. {remedy}"
    elif (own := scope.secret("PATH")) and own in path:
        yield f"terminal.docker_env.PATH holds this machine's PATH in place of the image's. {remedy}"


def _refusal(volume: str, problem: str, hint: str) -> ConfigError:
    return ConfigError(f"terminal.docker_volumes holds {volume}, but {problem}.", hint=hint)
