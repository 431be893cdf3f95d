"""Pins that reach further than their own key, because another key supplies the same value."""

from collections.abc import Iterator, Mapping

from hermes_core.config.keys import KeyPath, split_key
from hermes_core.config.secrets import looks_secret
from hermes_core.config.tree import Leaf, Origin, Tree, find, leaves, merge, nest
from hermes_core.config.variables import Variable

IMAGE_ALIASES = {"terminal.vercel_sandbox_image": "terminal.vercel_image"}
"""A backend is given `terminal.NAME_image`. These are documented under another key."""
_CONTAINER_VARIABLES = ("terminal", "docker_env")
_ABOUT_THE_HOST = frozenset({"HOME", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"})


def holds_in_a_sandbox(name: str) -> bool:
    """Whether the managed .env's value of a variable is right for another machine too."""
    return name not in _ABOUT_THE_HOST and not looks_secret(name)


def with_implied_pins(tree: Tree, pins: Tree, variables: Mapping[str, Variable]) -> Tree:
    """`variables` are those of the managed .env."""
    for name, variable in variables.items():
        path: KeyPath = (*_CONTAINER_VARIABLES, name)
        if holds_in_a_sandbox(name) and _is_the_users(find(tree, path)):
            origin = Origin("managed .env", variable.path, variable.line, name)
            tree = merge(tree, nest(path, Leaf(variable.value, origin, pinned=True)))
    for path, pin in leaves(find(pins, ("plugins", "entries"))):
        if path[1:2] == ("config",):  # Hermes Agent's older name for `settings`, which would lose to it
            newer = ("plugins", "entries", path[0], "settings", *path[2:])
            if path[2:] and _is_the_users(find(tree, newer)):
                tree = merge(tree, nest(newer, pin))
    for path, pin in _pinned_images(pins):
        if _is_the_users(find(tree, path)):
            tree = merge(tree, nest(path, pin))
    return tree


def _pinned_images(pins: Tree) -> Iterator[tuple[KeyPath, Leaf]]:
    """A backend prefers `terminal.NAME_image` to the image in its own settings."""
    for key, documented in IMAGE_ALIASES.items():
        if isinstance(found := find(pins, split_key(documented)), Leaf):
            yield split_key(key), found
    for path, pin in leaves(find(pins, ("plugins", "entries"))):
        if path[1:] in (("settings", "image"), ("config", "image")):
            yield ("terminal", f"{path[0]}_image"), pin


def _is_the_users(found: Tree | Leaf | None) -> bool:
    return bool(found) and not any(leaf.pinned for _, leaf in leaves(found))
