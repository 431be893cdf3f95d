"""Downloads an image with an engine's client, reporting progress."""

import os
import re
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from subprocess import DEVNULL, STDOUT

from hermes_core.backends.engine.checks import sentence
from hermes_sdk import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    ProviderScope,
    RateLimited,
)
from hermes_sdk.host import pause, start_client, stop_on_cancel

# What docker, podman and apptainer print once the registry has confirmed the image.
_FOUND = re.compile(r"Pulling from|Getting image source|Copying blob|Converting OCI|Downloading|Using cached")
_FAILURE = re.compile(r"(docker: )?(Error( response from daemon)?:|FATAL:)\s*")
_REFUSED = re.compile(r"unauthorized|authentication required|no basic auth|denied: |access denied", re.I)


@dataclass(frozen=True)
class Pull:
    image: str
    argv: Sequence[str]
    scope: ProviderScope
    setting: str
    """The key that names the image."""
    login: str
    """The command that signs in to a registry."""
    if_short: "Pull | None" = None
    """Takes over if the client cannot tell which registry the name means."""

    def run(self, report: Callable[[str], None]) -> None:
        with closing(self._lines()) as lines:
            for line in lines:
                report(f"Pulling {self.image}: {line}")

    def try_out(self) -> str:
        """Starts the download and drops it once the image is found. It fails exactly as `run` would."""
        with closing(self._lines()) as lines:
            any(map(_FOUND.search, lines))
        return f"{self.image} is pulled on first use."

    def _lines(self) -> Generator[str, None, None]:
        with start_client(self.argv, self.scope, stdin=DEVNULL, stderr=STDOUT, errors="replace") as client:
            last = failure = ""
            stop_on_cancel(client)
            try:
                for line in filter(None, map(str.strip, client.stdout or ())):
                    last = " ".join(line.removeprefix("INFO:").split())
                    if failure or _FAILURE.match(last):
                        failure += " " + _FAILURE.sub("", last, count=1)
                    else:
                        yield last
            except BaseException:
                os.killpg(client.pid, signal.SIGTERM)
                raise
        if client.returncode:
            pause(0)  # Raises if a cancel ended the client.
            if not (self.if_short and "short-name" in failure):
                raise self._error(failure or last)
            yield from self.if_short._lines()

    def _error(self, reason: str) -> BackendError:
        message = f"The image {self.image} could not be pulled: {sentence(reason)}"
        if "toomanyrequests" in reason:
            return RateLimited(message, hint=f"Wait, or sign in with `{self.login}`.")
        if _REFUSED.search(reason):
            hint = f"Check the name in {self.setting}. If it is right, sign in with `{self.login}`."
            return AuthenticationError(message, hint=hint)
        return BackendUnavailable(message, hint=f"Set {self.setting} to an image that this machine can get.")
