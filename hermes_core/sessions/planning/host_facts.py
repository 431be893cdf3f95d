"""What a model should know about this machine, when its commands run here."""

import platform
import shutil
from contextlib import suppress

from hermes_sdk import BackendUnavailable, ProviderScope
from hermes_sdk.host import run_client


def host_facts(scope: ProviderScope) -> dict[str, str]:
    facts = {
        "Operating system": f"{platform.system()} {platform.release()} ({platform.machine()})",
        "Home directory": scope.environ.get("HOME", "not set"),
        "Python": "no python3 on PATH",
    }
    if python := shutil.which("python3", path=scope.environ.get("PATH")):
        with suppress(BackendUnavailable):
            facts["Python"] = (
                f"{run_client([python, '--version'], scope, timeout=10).stdout.strip()} ({python})"
            )
    return facts
