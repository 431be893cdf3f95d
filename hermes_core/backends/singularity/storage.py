"""The host directories that hold images and sandboxes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hermes_core.backends.engine.paths import host_path
from hermes_core.backends.engine.recipe import digest
from hermes_sdk import BackendUnavailable, ProviderScope
from hermes_sdk.host import lock_file


def state_root(scope: ProviderScope) -> Path:
    if elsewhere := scope.terminal.get("sandbox_dir"):
        # Profiles may name the same directory, and must not list each other's sandboxes.
        root = host_path(elsewhere, scope).resolve() / f"singularity-{digest(scope.home.resolve())}"
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            message = f"{root} cannot be created: {error.strerror}."
            raise BackendUnavailable(message, hint="Correct terminal.sandbox_dir.") from None
    else:
        root = scope.state_dir("singularity").resolve()
    if {",", ":"} & set(str(root)):
        raise BackendUnavailable(
            f"Apptainer cannot mount {root}, which has a comma or a colon in its path.",
            hint="Set terminal.sandbox_dir to a directory without one.",
        )
    return root


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        lock_file(file.fileno())
        yield
