"""A backend's work on the host. Its processes get the scope's environment, and no terminal to prompt on."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hermes_sdk import _waiting
from hermes_sdk._atomic import new_file
from hermes_sdk._waiting import POLL_SECONDS, Task, current_cancel, pause
from hermes_sdk.errors import BackendUnavailable, Cancelled, QuotaError
from hermes_sdk.scope import ProviderScope

__all__ = [
    "install_command",
    "lock_file",
    "no_room_for_processes",
    "pause",
    "remove_tree",
    "replace_file",
    "run_client",
    "start_client",
    "stop_on_cancel",
]


def start_client(
    argv: Sequence[str], scope: ProviderScope, *, env: Mapping[str, str] | None = None, **options: Any
) -> "subprocess.Popen[Any]":
    """A process with all three pipes open.

    Args:
        argv: The program and its arguments.
        scope: The provider's scope.
        env: Variables on top of the scope's environment.
        **options: For `subprocess.Popen`.
    """
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    try:
        return subprocess.Popen(
            argv, env={**scope.environ, **(env or {})}, start_new_session=True, **(pipes | options)
        )
    except OSError as error:
        raise BackendUnavailable(
            f"Cannot start {argv[0]}: {error.strerror}.", hint=f"Install {argv[0]}, or put it on PATH."
        ) from error


def run_client(
    argv: Sequence[str], scope: ProviderScope, *, timeout: float, input: str | None = None
) -> "subprocess.CompletedProcess[str]":
    """Runs a short helper, such as `docker inspect`, to its end.

    Args:
        argv: The program and its arguments.
        scope: The provider's scope.
        timeout: The seconds after which it is killed, and `BackendUnavailable` is raised.
        input: Text for its stdin.
    """
    with start_client(argv, scope, encoding="utf-8", errors="replace") as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            raise BackendUnavailable(
                f"{argv[0]} did not answer within {timeout:g} s.", hint="Check that its service is running."
            ) from None
        finally:
            process.kill()
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


def stop_on_cancel(process: "subprocess.Popen[Any]") -> None:
    """Sends SIGTERM to a long-running client and its children if the caller gives up. It returns at once.

    Once the client has failed, `pause(0)` raises `Cancelled` if that was the reason.

    Args:
        process: What `start_client` returned.
    """

    def watch() -> None:
        try:
            while process.poll() is None:
                pause(POLL_SECONDS)
        except Cancelled:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)

    Task(watch, "client", cancel=current_cancel())


def lock_file(descriptor: int) -> None:
    """Takes an exclusive `flock`, and raises `Cancelled` if the caller gives up while another has it.

    Args:
        descriptor: An open file or directory. Closing it frees the lock.
    """
    _waiting.lock_file(descriptor)


def replace_file(path: Path, data: bytes) -> None:
    """Writes a file that only the user can read. No reader, crash or full disk ever meets half of it.

    Args:
        path: The file, in a directory that exists.
        data: All of its content.
    """
    with new_file(path) as file:
        file.write(data)


def remove_tree(path: Path) -> None:
    """Removes a sandbox's directory, even where a command took the write permission away.

    Args:
        path: The directory. One that does not exist is no error.
    """
    if not path.exists():
        return
    path.chmod(0o700)
    for parent, names, _ in os.walk(path):
        for directory in (Path(parent, name) for name in names):
            if not directory.is_symlink():
                directory.chmod(0o700)
    shutil.rmtree(path)


def install_command(extra: str, distribution: str = "hermes-terminal") -> str:
    """The command that adds an extra to this Python, from the source that the distribution came from.

    Args:
        extra: The extra's name.
        distribution: The installed distribution that has it.
    """
    from importlib.metadata import distributions
    from urllib.parse import unquote, urlsplit

    records = (each.read_text("direct_url.json") for each in distributions(name=distribution))
    source = json.loads(next(records, None) or "{}")
    url = source.get("url", "")
    if vcs := source.get("vcs_info"):
        target = [f"{distribution}[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    elif url.startswith("file:"):
        editable = ["-e"] if source.get("dir_info", {}).get("editable") else []
        target = [*editable, f"{unquote(urlsplit(url).path)}[{extra}]"]
    elif url:
        target = [f"{distribution}[{extra}] @ {url}"]
    elif distribution == "hermes-terminal":  # It is on no registry, so a stranger could hold the name there.
        return f'pip install ".[{extra}]" (in a clone of hermes-terminal)'
    else:
        target = [f"{distribution}[{extra}]"]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *target])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *target])


def no_room_for_processes() -> QuotaError:
    """The error for `diagnose` to return when a client says that the sandbox cannot start another process."""
    return QuotaError(
        "The sandbox has reached its limit of processes, so nothing ran.",
        hint="End some of its processes or sessions, or raise that limit. A session needs 4 to 8.",
    )
