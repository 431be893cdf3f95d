"""A declared credential must not be readable inside. The search is done on the host, so none is sent in."""

import dataclasses
import os
import subprocess
import uuid
from dataclasses import dataclass
from typing import Any
from unittest import mock

from hermes_sdk.errors import BackendError
from hermes_sdk.testing.canary import sees_host
from hermes_sdk.testing.check import Group, NotTried, Skip, require
from hermes_sdk.testing.leaks import shows
from hermes_sdk.testing.trial import Trial

checks = Group(
    "secrets",
    fix="Pass scope=self.scope to the environment and start host processes with scope.environ, never "
    "os.environ. Give the token to the client alone, not to the sandbox.",
)

_PROCESSES = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n'; true"
_FILES = (
    "for f in ~/.[!.]* ~/* ~/.config/*/* ~/.hermes/.env /etc/environment /etc/profile.d/* /tmp/*; "
    'do [ -f "$f" ] && head -c 65536 "$f"; done 2>/dev/null; true'
)


@dataclass(frozen=True)
class _Exposure:
    """The names of the variables whose values were found in each place."""

    in_environment: list[str]
    in_processes: list[str]
    in_files: list[str]
    in_text: list[str]
    in_host_arguments: list[str]
    host_variable_inside: bool


def _expose(trial: Trial) -> _Exposure:
    """Creates a sandbox while the credentials are exported, as they are in a user's shell."""
    # A backend that is wrong about being a container would have the host's processes and files searched.
    contained = not sees_host(trial) and trial.traits.is_container
    real = trial.credentials()
    # Made-up values next to real ones could replace them in the vendor's client.
    unset = [name for name in trial.traits.strip_env_keys if not trial.scope.secret(name)]
    values = real or {name: f"hermes-kit-{uuid.uuid4().hex}" for name in unset}
    host_variable = {"HERMES_KIT_HOST_VARIABLE": uuid.uuid4().hex}
    scope = dataclasses.replace(
        trial.scope,
        environ={**trial.scope.environ, **host_variable},
        secret=lambda name: values.get(name) or trial.scope.secret(name),
    )

    def found(text: str) -> list[str]:
        return sorted(name for name, value in values.items() if shows(text, value))

    started, start = [], subprocess.Popen.__init__

    def record(process: Any, args: Any, *rest: Any, **options: Any) -> None:
        started.append(str(args))
        start(process, args, *rest, **options)

    with (
        mock.patch.dict(os.environ, values | host_variable),
        mock.patch.object(subprocess.Popen, "__init__", record),
    ):
        provider = trial.bind(scope)
        try:
            box = trial.create(provider=provider)
            environment = box.output("env", timeout=2 * trial.patience)
        except BackendError as error:
            if real or not values:
                raise
            raise NotTried(
                f"No declared credential is set, and made-up ones do not work: {error.message}"
            ) from error
        return _Exposure(
            in_environment=found(environment + box.run_raw("env")["output"]),
            in_processes=found(box.output(_PROCESSES, max_output=50_000_000)) if contained else [],
            in_files=found(box.output(_FILES, max_output=50_000_000)) if contained else [],
            in_text=found(
                trial.ask(
                    lambda: repr([provider.probe(), provider.doctor_checks(), provider.setup_instructions()]),
                    "doctor_checks()",
                )
            ),
            in_host_arguments=found("\n".join(started)),
            host_variable_inside=host_variable["HERMES_KIT_HOST_VARIABLE"] in environment,
        )


def _exposure(trial: Trial, *, inside: bool = False) -> _Exposure:
    if not trial.traits.strip_env_keys:
        raise Skip("The backend declares no credentials in strip_env_keys.")
    if inside and (not trial.traits.is_container or sees_host(trial)):
        raise Skip("The sandbox is no container, so its processes and files are the machine's own.")
    return trial.once(_expose)


@checks.add()
def not_in_environment(trial: Trial) -> None:
    """No declared credential is in a command's environment, under any name."""
    names = _exposure(trial).in_environment
    require(not names, "`env` shows no credential", f"it shows the value of {', '.join(names)}")


@checks.add()
def not_in_processes(trial: Trial) -> None:
    """No process in a container has a declared credential in its environment or arguments."""
    names = _exposure(trial, inside=True).in_processes
    require(not names, "/proc shows no credential", f"it shows the value of {', '.join(names)}")


@checks.add(fix="Keep the credential on the host. Do not write it into the sandbox.")
def not_in_files(trial: Trial) -> None:
    """No declared credential is in a container's home, profile or temporary files."""
    names = _exposure(trial, inside=True).in_files
    require(not names, "no file holds a credential", f"one holds the value of {', '.join(names)}")


@checks.add(fix="Give it to the client as a variable, with spawn(argv, env=...), or on its input.")
def not_in_host_arguments(trial: Trial) -> None:
    """No declared credential is on the command line of a host process, which every user can read."""
    names = _exposure(trial).in_host_arguments
    require(not names, "arguments without credentials", f"`ps` would show the value of {', '.join(names)}")


@checks.add(fix="Say whether the credential is set, never what it is.")
def not_in_diagnostics(trial: Trial) -> None:
    """The probe, the doctor's rows and the set-up instructions show no declared credential."""
    names = _exposure(trial).in_text
    require(not names, "text without credentials", f"it shows the value of {', '.join(names)}")


@checks.add(
    "advice",
    fix="Start the sandbox with an empty environment. The host's variables hold other people's secrets.",
)
def host_variables_stay_out(trial: Trial) -> None:
    """A container does not inherit the host's variables."""
    trial.require_container()
    inside = trial.once(_expose).host_variable_inside
    require(not inside, "only the sandbox's own variables", "a canary variable of the host was inside")


@checks.add(fix="Add the variable to strip_env_keys, or commands on every backend can read it.")
def setup_variables_declared(trial: Trial) -> None:
    """Every token, key or password that set-up asks for is in `strip_env_keys`."""
    asked = [item["key"] for item in trial.ask(trial.provider.get_setup_schema, "set-up").get("env_vars", ())]
    credentials = {name for name in asked if name.endswith(("TOKEN", "API_KEY", "SECRET", "PASSWORD"))}
    missing = sorted(credentials - trial.traits.strip_env_keys)
    require(not missing, "every credential is declared", f"{', '.join(missing)} is not")
