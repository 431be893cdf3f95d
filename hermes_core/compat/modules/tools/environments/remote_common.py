import subprocess
from collections.abc import Mapping, Sequence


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
