"""`docker build`, under the settings that a container would have."""

import os
import signal
from collections import deque
from pathlib import Path
from subprocess import DEVNULL, STDOUT

from hermes_core.backends.docker.client import Client
from hermes_core.backends.docker.settings import Settings
from hermes_sdk import InputError
from hermes_sdk.host import pause, start_client, stop_on_cancel

_LINES_SHOWN = 20


def build(client: Client, settings: Settings, context: Path, file: Path, name: str, use_cache: bool) -> None:
    client.version()  # an engine that is down is no fault of the Dockerfile's
    options = ["--force-rm", f"--file={file}", f"--tag={name}", *_options(settings)]
    argv = [client.program, "build", *options, *["--no-cache"] * (not use_cache), "--", str(context)]
    with start_client(argv, client.scope, stdin=DEVNULL, stderr=STDOUT, errors="replace") as process:
        stop_on_cancel(process)
        try:
            tail = deque((line.rstrip()[-300:] for line in process.stdout or ()), _LINES_SHOWN)
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    if process.returncode:
        pause(0)  # raises if a cancel ended the client
        client.version()
        said = "\n".join(filter(None, tail))
        raise InputError(f"{file} could not be built:\n{said}", hint="Correct the step that failed.")


def _options(settings: Settings) -> list[str]:
    """A step of a build is a command too, so it gets no network that commands may not have."""
    network = dict(settings.options).get("network", "") if settings.has_network else "none"
    # BuildKit refuses a network of the user's own, which is right only where the administrator chose it.
    holds = network == "none" or (network and "terminal.docker_extra_args" in settings.scope.pinned)
    platform = [str(option) for option in settings.options if option.name == "platform"]
    return [*platform, f"--network={network}"] if holds else platform
