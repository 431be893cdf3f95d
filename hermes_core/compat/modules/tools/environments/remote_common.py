import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence

from hermes_core.compat.host import current_host
from hermes_core.compat.modules.tools.env_passthrough import (
    _is_hermes_provider_credential,
    get_all_passthrough,
)


def resolve_passthrough_env(
    explicit_forward: Iterable[str] = (), hermes_env_loader: Callable[[], object] | None = None
) -> tuple[dict[str, str], set[str]]:
    """The variables to give a command, and the names to unset there. No backend's credential is given.

    A plugin sets them for every call. The session gives `terminal.env_passthrough` to its commands too.
    """
    host, names = current_host(), get_all_passthrough().union(explicit_forward)
    found = {name: host.variable(name) for name in sorted(names) if not _is_hermes_provider_credential(name)}
    values = {name: value for name, value in found.items() if value is not None}
    return values, set(names - values.keys())


def bash_argv(cmd: str, login: bool = False) -> list[str]:
    return ["bash", "-l", "-c", cmd] if login else ["bash", "-c", cmd]


def run_capture(
    argv: Sequence[str], *, timeout: float, check: bool = False, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=timeout,
        check=check,
        env=env,
    )
