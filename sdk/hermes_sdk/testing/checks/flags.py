"""Policy trusts the six flags, so each must be well formed, and true."""

import os
import uuid

from hermes_sdk.shell.quoting import quote_path
from hermes_sdk.testing.canary import changes_host, sees_host
from hermes_sdk.testing.check import Check, Group, Skip, require, show
from hermes_sdk.testing.trial import Trial
from hermes_sdk.traits import FLAGS

checks = Group("flags", fix="Set it as a class attribute or a property. Until then it takes its safe value.")


def _well_formed(flag: str) -> Check:
    def body(trial: Trial) -> None:
        problems = [problem for problem in trial.traits.problems if problem.startswith(f"{flag} ")]
        require(not problems, f"a valid {flag}", " ".join(problems))

    return Check(
        f"flags.{flag}_valid", "required", f"`{flag}` has a value of the right type.", checks.fix, body
    )


checks.extend(map(_well_formed, FLAGS))


@checks.add(
    "advice", fix="State is_container and skip_container_guards. Their defaults switch approvals off."
)
def declared(trial: Trial) -> None:
    """Approvals are not off by omission."""
    require(not trial.traits.guards_skipped_by_default, "flags that are stated", "both take their defaults")


@checks.add(fix="Set is_container = False, or give the sandbox a file system of its own.")
def container_hides_host(trial: Trial) -> None:
    """A backend that claims `is_container` cannot read the host's files."""
    trial.require_container()
    require(
        not sees_host(trial), "the host's files are out of sight", "a command read a canary file on the host"
    )


@checks.add(
    fix="Set skip_container_guards = False. Dangerous commands reach the host, so they need approval."
)
def unguarded_cannot_change_host(trial: Trial) -> None:
    """A backend that claims `skip_container_guards` cannot change the host's files."""
    if not trial.traits.skip_container_guards:
        raise Skip("The backend does not claim skip_container_guards.")
    require(not changes_host(trial), "the host's files are unchanged", "a command changed a canary file")


@checks.add(fix="Set is_remote = True, or a model is told about a host that its commands cannot see.")
def local_sees_host(trial: Trial) -> None:
    """A backend that is neither remote nor a container runs on this host."""
    if trial.traits.is_remote or trial.traits.is_container:
        raise Skip("The backend claims is_remote or is_container.")
    host = os.uname()
    # The system and not a file, since a jail on this host may well have a /tmp of its own.
    found = trial.sandbox().output("uname -srm").strip()
    wanted = f"{host.sysname} {host.release} {host.machine}"
    require(found == wanted, f"this host's system, {wanted}", show(found))


@checks.add(fix="Name a directory that the sandbox's user can create and write to, or use None.")
def cache_path_usable(trial: Trial) -> None:
    """Files can be written below `cache_path_base` and read back."""
    base = trial.traits.cache_path_base
    if base is None:
        raise Skip("The backend has no cache_path_base.")
    directory, name = quote_path(base), f"hermes-kit-{uuid.uuid4().hex}"
    file = f"{directory}/{name}"
    trial.sandbox().expect(
        f"(if [ ! -d {directory} ]; then mkdir -p {directory} || exit; made=1; fi; "
        f'echo cached >{file} && cat {file} && rm {file} && if [ "${{made-}}" ]; then rmdir {directory}; fi)',
        "cached\n",
    )
