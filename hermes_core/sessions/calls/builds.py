"""Builds a Dockerfile into an image that a session can be opened on."""

import os
import threading
from collections.abc import Mapping
from shlex import quote
from typing import Any

from hermes_core.backends.builder import ImageBuilder
from hermes_core.config import Launch
from hermes_core.policy.identity import digest
from hermes_core.sessions.backend import Notify, log_warning, scope_of
from hermes_core.sessions.calls.file_calls import AnyPath
from hermes_core.sessions.operations import Operation, Operations
from hermes_core.sessions.planning.choices import Choices
from hermes_core.sessions.planning.plan import Plan
from hermes_core.sessions.stored.claims import SharedRecord
from hermes_sdk import InputError, Unsupported
from hermes_sdk._waiting import cancel_of


def build_image(
    context: AnyPath,
    dockerfile: AnyPath | None = None,
    *,
    backend: str | None = None,
    profile: str | None = None,
    settings: Mapping[str, Any] | None = None,
    use_cache: bool = True,
    notify: Notify | None = None,
    launch: Launch | None = None,
    cancel: threading.Event | None = None,
) -> str:
    """Builds an image on Docker or podman, and returns its name for `open_session(image=)`.

    Args:
        context: The directory on the host whose files the build can copy.
        dockerfile: Its path, absolute or relative to `context`. The default is `Dockerfile`.
        backend: The backend to use in place of the configured one.
        profile: The profile whose settings apply.
        settings: Settings that beat config.yaml, as for `open_session`.
        use_cache: False runs every step again.
        notify: Gets warnings, which otherwise go to the logger `hermes`.
        launch: The variables and the directory to read settings with, in place of this process's.
        cancel: Setting it stops the build, with `Cancelled`.

    Raises:
        Unsupported: The backend cannot build images.
        ConfigError: The image is pinned.
        InputError: The Dockerfile is missing, or one of its steps failed.
    """
    scope, notify = scope_of(profile, launch, backend=backend, settings=settings), notify or log_warning
    directory = (scope.launch.cwd / context).resolve()
    file = directory / (dockerfile or "Dockerfile")
    tag = digest(os.path.realpath(scope.home), directory, file)
    image = f"localhost/hermes-build:{tag}"

    def build(plan: Plan) -> None:
        if not (directory.is_dir() and file.is_file()):
            raise InputError(f"There is no Dockerfile {file}.", hint="Name its directory, or its path too.")
        # Of several builds at once, the later ones then find every step in the cache.
        with SharedRecord(scope.home / "terminal" / "builds" / tag).alone():
            _builder_of(plan).build_image(directory, file, image, use_cache=use_cache)

    # First without the image, so that every other backend gives the same refusal.
    _builder_of(Plan.make(scope, tag, None, lambda warning: None, Choices()))
    operations = Operations(Plan.make(scope, tag, None, notify, Choices(image=image)), None, None, notify)
    try:
        command = f"build {quote(str(file))}"
        operations.attend(
            Operation("file", "build an image", cancel_of(cancel), command, "build_image"), build
        )
    finally:
        operations.close()
    return image


def _builder_of(plan: Plan) -> ImageBuilder:
    if not isinstance(provider := plan.backend.provider, ImageBuilder):
        raise Unsupported(
            f"The {plan.backend.name} backend cannot build an image from a Dockerfile.",
            hint="Use docker. Or build the image yourself, push it to a registry, and name it as the image.",
        )
    return provider
