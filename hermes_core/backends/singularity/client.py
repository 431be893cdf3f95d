"""Calls the apptainer or the singularity command."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from subprocess import CompletedProcess

from hermes_core.backends.engine.checks import sentence
from hermes_sdk import BackendError, BackendUnavailable, ProviderScope
from hermes_sdk.host import run_client

# Nearly every option has a variable, and sites set them: APPTAINER_BIND mounts host directories, and
# APPTAINERENV_X passes X in. Only those about the client's own files and about registries are kept.
_STEERING = re.compile(
    r"(APPTAINER|SINGULARITY)(?!_((TMP|CACHE|CONFIG)DIR|DOCKER_\w+|AUTH_?FILE|NO_?HTTPS)$)"
)


class Client:
    def __init__(self, scope: ProviderScope) -> None:
        environ = {name: value for name, value in scope.environ.items() if not _STEERING.match(name)}
        self.scope = replace(scope, environ=environ)
        found = (shutil.which(name, path=environ.get("PATH")) for name in ("apptainer", "singularity"))
        program = next(filter(None, found), None)
        if program is None:
            raise BackendUnavailable(
                "Neither apptainer nor singularity is on PATH.",
                hint="Install Apptainer. On a cluster, try `module load apptainer`.",
            )
        self.program = program
        self.name = Path(program).name

    def attempt(self, *arguments: str) -> CompletedProcess[str]:
        # Without FUSE, starting an instance unpacks the whole image.
        return run_client([self.program, *arguments], self.scope, timeout=600)

    def running(self) -> set[str]:
        done = self.attempt("instance", "list", "--json")
        if done.returncode:
            raise self.failure("list its instances", done)
        return {item["instance"] for item in json.loads(done.stdout)["instances"] or ()}

    def stop(self, instance: str) -> None:
        done = self.attempt("instance", "stop", "--timeout=3", instance)
        if done.returncode and instance in self.running():
            raise self.failure(f"stop {instance}", done)

    def failure(self, action: str, done: CompletedProcess[str]) -> BackendError:
        return BackendError(
            f"{self.name} could not {action}: {reason(done)}",
            hint=f"Check that `{self.name} exec --userns IMAGE true` works. It needs user namespaces.",
        )


def reason(done: CompletedProcess[str]) -> str:
    fatal = re.search(r"^FATAL:(.*)", done.stderr, re.M)
    return sentence(fatal[1] if fatal else done.stderr)
