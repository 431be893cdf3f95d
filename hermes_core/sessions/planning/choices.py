"""What the caller asked of its sandbox. Each choice becomes settings, so it is shown and pins hold."""

import json
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hermes_core.backends import BUILTINS
from hermes_core.backends.settings import ASSIGNING, MOUNTING, OWNERS
from hermes_core.config import Scope
from hermes_core.config.keys import SETTINGS, KeyPath, may_be_a_plugins
from hermes_core.config.layers import EXPLICIT, not_a_setting
from hermes_core.config.pins import IMAGE_ALIASES
from hermes_core.config.tree import leaves, plain
from hermes_core.plugins import Catalog
from hermes_core.policy import paths
from hermes_core.policy.credentials import is_credential
from hermes_core.sessions.backend import Backend
from hermes_sdk import InputError, Traits, Unsupported

if TYPE_CHECKING:
    from hermes_core.sessions.stored.snapshots import StoredSnapshot

_CHOSEN = (EXPLICIT, "--image", "--fresh", "--snapshot")
_ISOLATION = "session_isolated_when_nonpersistent"


def can_be_fresh(traits: Traits) -> bool:
    declared = traits.session_isolated_when_nonpersistent and _ISOLATION not in " ".join(traits.problems)
    return declared and not paths.runs_on_host(traits)


@dataclass(frozen=True)
class Choices:
    fresh: bool = False
    image: str | None = None
    snapshot: "StoredSnapshot | None" = None
    """Held until the session is closed. It comes with `fresh`."""
    token: str = field(default_factory=lambda: os.urandom(16).hex())
    """Names a fresh sandbox, since two sessions can have one id."""

    def __post_init__(self) -> None:
        if not isinstance(self.fresh, bool):
            raise InputError(f"fresh must be True or False, not {self.fresh!r}.")
        if self.image is not None and not (isinstance(self.image, str) and self.image.strip()):
            raise InputError(
                f"{self.image!r} is not the name of an image.", hint="Name one, or leave it out."
            )

    def placed(self, scope: Scope) -> Scope:
        """A snapshot opens only where its files are."""
        if not self.snapshot:
            return scope
        return scope.choosing("--snapshot", {"terminal.backend": self.snapshot.fields["backend"]})

    def applied(self, scope: Scope, catalog: Catalog) -> Scope:
        """Raises `PinnedError` where a pin says otherwise."""
        name = scope.get("terminal.backend")
        if self.image:
            scope = scope.choosing("--image", image_settings(name, catalog, self.image))
        temporary = {"terminal.container_persistent": False}
        if self.snapshot:
            image = image_settings(name, catalog, self.snapshot.fields["image"])
            return scope.choosing("--snapshot", {"terminal.backend": name, **image, **temporary})
        if self.fresh:
            scope = scope.choosing("--fresh", temporary)
        return scope

    def require_possible(self, backend: Backend, catalog: Catalog) -> None:
        if self.fresh and not can_be_fresh(backend.traits):
            raise Unsupported(
                f"The {backend.name} backend cannot give a session a fresh sandbox of its own.",
                hint=f"Use one that declares {_ISOLATION}, such as docker.",
            )
        if self.image:
            require_images(backend.name, catalog)

    def notices(self) -> list[str]:
        if not (self.snapshot and (left_out := self.snapshot.info.left_out)):
            return []
        return [f"This sandbox comes from a snapshot, which leaves out {', '.join(left_out)}."]

    def warnings(self, backend: Backend) -> list[str]:
        if not self.fresh:
            return []
        mounts = [*backend.mounted.values()] if isinstance(backend.mounted, dict) else []
        mounts += [f"terminal.{key}" for key in MOUNTING & backend.settings_read if backend.terminal[key]]
        shared = ", ".join(dict.fromkeys(mounts))
        return [f"The sandbox is fresh, but other sessions see what is mounted: {shared}."] if mounts else []


def require_obeyed(scope: Scope, backend: Backend, catalog: Catalog) -> None:
    """A caller who turns docker's network off must not get another backend's with it on."""
    for path, leaf in leaves(scope.tree["terminal"]):
        if leaf.origin.layer == EXPLICIT and not _obeys(backend, catalog, ("terminal", *path)):
            raise Unsupported(
                f"The {backend.name} backend does not use terminal.{path[0]}.",
                hint=f"Leave it out of {EXPLICIT}, or choose a backend that does.",
            )


def _obeys(backend: Backend, catalog: Catalog, path: KeyPath) -> bool:
    if may_be_a_plugins(path):
        if not (reader := catalog.reader_of(path)):
            raise not_a_setting(path).as_error()
        manifest = catalog.manifest_of(backend.name)
        return manifest is not None and manifest.name == reader
    kind = path[1].partition("_")[0]
    foreign = OWNERS.get(kind, backend.name) != backend.name and not path[1].startswith(backend.name)
    return not foreign and (kind != "container" or backend.traits.is_container)


def recorded_settings(scope: Scope, backend: Backend) -> dict[str, Any]:
    """What another process needs to find the sandbox, such as its cluster. Credentials stay out."""
    chosen = {
        ".".join(path): plain(leaf)
        for path, leaf in leaves(scope.tree)
        if leaf.origin.layer in _CHOSEN and not set(path).intersection(ASSIGNING)
    }
    return {
        key: value
        for key, value in json.loads(json.dumps(chosen, default=str)).items()
        if backend.mask(text := str(value)) == text and not is_credential(key.rpartition(".")[2], text)
    }


def require_images(backend: str, catalog: Catalog) -> None:
    if not _declared_image_key(backend, catalog):
        raise Unsupported(
            f"The {backend} backend has no images to choose from.",
            hint="Leave the image out, or use a backend that has images, such as docker.",
        )


def image_of(backend: Backend, scope: Scope, catalog: Catalog) -> str:
    """The one that its sandboxes are made from."""
    given, declared = f"terminal.{backend.name}_image", _declared_image_key(backend.name, catalog)
    default = backend.provider_scope.settings.get("image")
    return str(scope.get(given) or (declared and (scope.get(declared) or default)) or "")


def image_settings(backend: str, catalog: Catalog, image: str) -> dict[str, Any]:
    """Every key that can name the backend's image, so that a pin on any of them holds."""
    keys = f"terminal.{backend}_image", _declared_image_key(backend, catalog)
    return dict.fromkeys(filter(None, keys), image)


def _declared_image_key(backend: str, catalog: Catalog) -> str | None:
    """Providers swallow an `image` that they cannot use, so only a setting for it shows that they can."""
    if backend in BUILTINS:
        key = f"terminal.{backend}_image"
        return IMAGE_ALIASES.get(key) or (key if key in SETTINGS else None)
    manifest = catalog.manifest_of(backend)
    has_setting = manifest and "image" in manifest.config_schema
    return f"plugins.entries.{manifest.name}.settings.image" if manifest and has_setting else None
