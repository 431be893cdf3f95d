"""A backend's work on the host. Its processes get the scope's environment, and no terminal to prompt on."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_sdk._waiting import pause
from hermes_sdk.errors import BackendUnavailable
from hermes_sdk.scope import ProviderScope

__all__ = ["pause", "remove_tree", "run_client", "start_client"]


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
