"""A `task_id` names a sandbox: two are apart, and the same one comes back when it is persistent."""

import shlex
import uuid
from dataclasses import dataclass

from hermes_sdk.errors import HermesError
from hermes_sdk.testing.check import Group, Skip, describe, require
from hermes_sdk.testing.trial import Trial

isolation = Group(
    "isolation", fix="Name each sandbox after the whole task_id, and touch no other in cleanup()."
)


@dataclass(frozen=True)
class _Neighbours:
    share_state: bool
    share_files: bool
    loss: str
    """What the first lost when the second was cleaned up."""


def _meet(trial: Trial) -> _Neighbours:
    first = trial.sandbox()
    marker = shlex.quote(f"{first.dir}/mine")
    first.expect(f"export KIT_OWNER=first; : >{marker}")
    # Ids that differ only at the end catch a backend that shortens them.
    second = trial.started(task_id=f"{first.task_id}-2")
    share_state, share_files = second.holds('[ -n "${KIT_OWNER-}" ]'), second.holds(f"[ -e {marker} ]")
    second.close()
    try:
        loss = (
            ""
            if first.holds(f'[ -e {marker} ] && [ "$KIT_OWNER" = first ]')
            else "its files or state were gone"
        )
    except HermesError as error:
        loss = describe(error)
    return _Neighbours(share_state, share_files, loss)


@isolation.add(fix="Return a new environment from every call of create_environment.")
def state(trial: Trial) -> None:
    """Two identities do not share shell state."""
    require(
        not trial.once(_meet).share_state, "separate variables", "one saw a variable that the other exported"
    )


@isolation.add()
def files(trial: Trial) -> None:
    """Two identities of a container backend do not share files."""
    trial.require_container()
    require(not trial.once(_meet).share_files, "separate files", "one saw a file that the other wrote")


@isolation.add()
def survives_cleanup(trial: Trial) -> None:
    """An identity keeps its files and state when another is cleaned up."""
    loss = trial.once(_meet).loss
    require(not loss, "the first sandbox is untouched", loss)


persistence = Group(
    "persistence",
    fix='Read container_config["container_persistent"]: keep the files on clean-up when it is true, and '
    "destroy them when it is false.",
)


@dataclass(frozen=True)
class _Lives:
    resumed: bool
    listed: bool
    outlived_removal: bool


def _leave_file(trial: Trial, *, persistent: bool) -> tuple[str, str]:
    """Writes a file where a new sandbox starts, and cleans up. Returns the task_id and the file's name."""
    box, name = trial.started(persistent=persistent), f"hermes-kit-{uuid.uuid4().hex}"
    box.expect(f": >{name}")
    box.close()
    return box.task_id, name


def _has_file(trial: Trial, task_id: str, name: str, *, persistent: bool, take: bool) -> bool:
    box = trial.started(persistent=persistent, task_id=task_id)
    found = box.holds(f"[ -e {name} ]" + (f" && rm {name}" if take else ""))
    box.close()
    return found


def _live_three_times(trial: Trial) -> _Lives:
    trial.require_container()
    if not trial.removes_sandboxes:
        raise Skip("The backend has no remove_sandbox(), so the kit could not remove a persistent sandbox.")
    task_id, name = _leave_file(trial, persistent=True)
    listed = trial.lists(task_id)
    resumed = _has_file(trial, task_id, name, persistent=True, take=False)
    trial.remove(task_id)
    return _Lives(resumed, listed, _has_file(trial, task_id, name, persistent=True, take=True))


@persistence.add("full")
def resumes(trial: Trial) -> None:
    """A persistent sandbox has its files again after clean-up."""
    require(trial.once(_live_three_times).resumed, "the same task_id finds its file", "the file was gone")


@persistence.add(
    "full", fix="List every sandbox that still holds data, under the task_id it was created with."
)
def listed(trial: Trial) -> None:
    """`list_sandboxes()` shows a persistent sandbox after clean-up."""
    lives = trial.once(_live_three_times)
    if not lives.resumed:
        raise Skip("The sandbox did not persist.")
    require(lives.listed, "its task_id is listed", "it is not, so nobody can find and remove it")


@persistence.add(fix="Destroy the sandbox's volumes and snapshots in remove_sandbox() too.")
def removed(trial: Trial) -> None:
    """`remove_sandbox()` destroys a persistent sandbox's files."""
    require(
        not trial.once(_live_three_times).outlived_removal, "an empty sandbox", "the file was still there"
    )


@persistence.add()
def forgets(trial: Trial) -> None:
    """Clean-up destroys a non-persistent sandbox, as `session_isolated_when_nonpersistent` claims."""
    trial.require_container()
    if not trial.traits.session_isolated_when_nonpersistent:
        raise Skip("The backend does not claim session_isolated_when_nonpersistent.")
    task_id, name = _leave_file(trial, persistent=False)
    found = _has_file(trial, task_id, name, persistent=False, take=True)
    require(not found, "the same task_id starts empty", "the earlier file was still there")
