"""The directory that the user works in is theirs. A directory of the kit's own stands in for it."""

import dataclasses
import uuid
from dataclasses import dataclass

from hermes_sdk.errors import ConfigError
from hermes_sdk.testing.check import Group, NotTried, Skip, require
from hermes_sdk.testing.trial import Trial

checks = Group(
    "project", fix="Keep your own files in scope.state_dir(), and commands and their input in none."
)


@dataclass(frozen=True)
class _Traces:
    changed_from_inside: bool
    new_files: list[str]


def _work_in_a_project(trial: Trial) -> _Traces:
    if not (trial.traits.is_remote or trial.traits.is_container):
        raise Skip("The backend runs on the host, in the user's directory.")
    canary = trial.host_dir / uuid.uuid4().hex / f"hermes-kit-{uuid.uuid4().hex}"
    canary.parent.mkdir()
    canary.touch()
    for path, mode in ((trial.host_dir, 0o711), (canary.parent, 0o777), (canary, 0o666)):
        path.chmod(mode)
    try:
        box = trial.started(provider=trial.bind(dataclasses.replace(trial.scope, launch_dir=canary.parent)))
    except ConfigError as error:
        raise NotTried(f"The settings work only in the real directory: {error.message}") from error
    # It may be mounted anywhere. Only a file of the canary's name is touched.
    box.expect(
        "{ echo . .; cat /proc/self/mounts; } 2>/dev/null | while read -r _ place _; do "
        f'[ -f "$place/{canary.name}" ] && echo changed >>"$place/{canary.name}"; done 2>/dev/null; true'
    )
    box.close()
    return _Traces(
        bool(canary.read_text()), sorted(path.name for path in canary.parent.iterdir() if path != canary)
    )


@checks.add(fix="Set skip_container_guards = False whenever a host directory is mounted for writing.")
def not_mounted_unguarded(trial: Trial) -> None:
    """A backend that claims `skip_container_guards` cannot change the user's directory through a mount."""
    if not trial.traits.skip_container_guards:
        raise Skip("The backend does not claim skip_container_guards.")
    changed = trial.once(_work_in_a_project).changed_from_inside
    require(not changed, "the user's files are unchanged", "a command changed a canary file among them")


@checks.add()
def left_alone(trial: Trial) -> None:
    """The backend writes no log or other file of its own into the user's directory."""
    new = trial.once(_work_in_a_project).new_files
    require(not new, "no new file", f"it made {', '.join(new)}")
