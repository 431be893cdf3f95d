"""A `task_id` names a sandbox: two are apart, and the same one comes back when it is persistent."""

import shlex
import time
import uuid
from dataclasses import dataclass

from hermes_sdk.errors import HermesError, Unsupported
from hermes_sdk.testing.check import Group, NotTried, Skip, describe, require
from hermes_sdk.testing.trial import Trial, new_task_id

isolation = Group(
    "isolation",
    fix="Name each sandbox after the whole task_id, or a hash of it. Match names exactly, "
    "and touch no other in cleanup() or remove_sandbox().",
)


@dataclass(frozen=True)
class _Neighbours:
    share_state: bool
    share_files: bool
    loss: str
    """What the first lost when the others were cleaned up and removed."""


def _meet(trial: Trial) -> _Neighbours:
    first = trial.sandbox()
    marker = shlex.quote(f"{first.dir}/mine")
    first.expect(f"export KIT_OWNER=first; : >{marker}")
    share_state = share_files = False
    # The core's ids may differ only at the end, and a persistent one is the start of the others.
    for task_id in (f"{first.task_id[:-1]}x", first.task_id[:19]):
        other = trial.started(task_id=task_id)
        share_state |= other.holds('[ -n "${KIT_OWNER-}" ]')
        share_files |= other.holds(f"[ -e {marker} ]")
        other.close()
        if trial.removes_sandboxes:
            trial.remove(task_id)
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
    """Two identities of a container backend do not share files, however alike their long ids are."""
    trial.require_container()
    require(not trial.once(_meet).share_files, "separate files", "one saw a file that the other wrote")


@isolation.add()
def survives_cleanup(trial: Trial) -> None:
    """An identity keeps its files and state when another is cleaned up and removed."""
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
    """The second life had the first's file."""
    resumed_again: bool
    """The third had what the second changed."""
    exact: bool
    """The second life had them with their modes, links and odd names."""
    listed: bool
    outlived_removal: bool


_MAKE_TREE = "mkdir -p {0}/empty && cd {0} && echo >'.a b' && chmod 700 '.a b' && ln -s '.a b' link"
_HAS_TREE = "[ -d {0}/empty ] && [ -x {0}/'.a b' ] && [ -L {0}/link ]"


def _new_name() -> str:
    return f"hermes-kit-{uuid.uuid4().hex}"


def _live(trial: Trial, task_id: str, test: str, *, persistent: bool = True) -> bool:
    """Runs a shell condition where a sandbox starts, and cleans up."""
    box = trial.started(persistent=persistent, task_id=task_id)
    holds = box.holds(test)
    box.close()
    return holds


def _require_offer(trial: Trial) -> None:
    """Either of these says that the backend has sandboxes that outlive a clean-up."""
    trial.require_container()
    if not (trial.removes_sandboxes or trial.traits.session_isolated_when_nonpersistent):
        raise NotTried("Write remove_sandbox(), so that the kit can remove a persistent sandbox.")


def _live_on(trial: Trial) -> _Lives:
    _require_offer(trial)
    task_id, first, second = new_task_id(), _new_name(), _new_name()
    trial.sandbox()
    told = len(trial.notices)
    try:
        written = _live(
            trial, task_id, f"(mkdir {first} && {{ {_MAKE_TREE.format(first)}; true; }}) 2>/dev/null"
        )
    except Unsupported as refusal:
        raise Skip(f"The backend refuses persistence: {refusal.message}") from refusal
    if not written:
        raise NotTried("Commands cannot write where they start. Choose another `cwd`.")
    listed = trial.lists(task_id)
    box = trial.started(persistent=True, task_id=task_id)
    exact, resumed = box.holds(_HAS_TREE.format(first)), box.holds(f"[ -e {first} ] && mv {first} {second}")
    box.close()
    if not resumed and any("container_persistent" in text for text in trial.notices[told:]):
        raise Skip("The backend tells its users that it does not honour container_persistent.")
    again = resumed and _live(trial, task_id, f"[ -e {second} ] && [ ! -e {first} ]")
    if trial.removes_sandboxes:
        trial.remove(task_id)
    else:
        trial.problems.append(f"The backend has no remove_sandbox(), so {task_id} may still exist.")
    left = f"[ -e {first} ] || [ -e {second} ] && rm -rf {first} {second}"
    return _Lives(
        resumed, again, exact, listed, _live(trial, task_id, left, persistent=trial.removes_sandboxes)
    )


def _resumed(trial: Trial) -> _Lives:
    lives = trial.once(_live_on)
    if not lives.resumed:
        raise Skip("The sandbox did not persist.")
    return lives


@persistence.add(
    fix=f"{persistence.fix} If the service cannot keep them, name that setting in a scope.notify()."
)
def resumes(trial: Trial) -> None:
    """A persistent sandbox has its files again after clean-up."""
    require(trial.once(_live_on).resumed, "the same task_id finds its file", "the file was gone")


@persistence.add(fix="Save the files at every clean-up, also of a resumed sandbox, and resume the newest.")
def resumes_again(trial: Trial) -> None:
    """What a resumed sandbox changes is kept too."""
    require(_resumed(trial).resumed_again, "the files as the last session left them", "its change was lost")


@persistence.add(fix="Save the files in a form that keeps all of that, such as tar. A zip file does not.")
def exact(trial: Trial) -> None:
    """Executable bits, symbolic links, hidden files and empty directories are kept too."""
    require(_resumed(trial).exact, "the tree as it was left", "one of the four was lost")


@persistence.add(fix="Wait for a sandbox that is asleep or archived. Create a new one only after a 404.")
def after_a_pause(trial: Trial) -> None:
    """A persistent sandbox has its files after it has been stopped for a long time."""
    trial.require_container()
    trial.require_removal()
    seconds, task_id, name = trial.require_long_wait(), new_task_id(), _new_name()
    _resumed(trial)
    _live(trial, task_id, f": >{name}")
    time.sleep(seconds)
    found = _live(trial, task_id, f"[ -e {name} ] && rm {name}")
    require(found, f"its file is there after {seconds} s", "it was gone")


@persistence.add(fix="Follow the service's pages to the last one.")
def many_listed(trial: Trial) -> None:
    """`list_sandboxes()` shows more sandboxes than fit on one of the service's pages."""
    trial.require_container()
    trial.require_removal()
    if not trial.many_sandboxes:
        raise NotTried(
            "It is costly. Give a number with --many-sandboxes, or as `many_sandboxes` under pytest."
        )
    _resumed(trial)
    made = {new_task_id() for _ in range(trial.many_sandboxes)}
    for task_id in made:
        _live(trial, task_id, "true")
    missing = made - {found.task_id for found in trial.ask(trial.provider.list_sandboxes, "list_sandboxes()")}
    require(not missing, f"all {len(made)} are listed", f"{len(missing)} of them are not")


@persistence.add(fix="List every sandbox that still holds data, under the task_id it was created with.")
def listed(trial: Trial) -> None:
    """`list_sandboxes()` shows a persistent sandbox after clean-up."""
    trial.require_removal()
    require(_resumed(trial).listed, "its task_id is listed", "it is not, so nobody can find and remove it")


@persistence.add(fix="Destroy the sandbox's volumes and snapshots in remove_sandbox() too.")
def removed(trial: Trial) -> None:
    """`remove_sandbox()` destroys a persistent sandbox's files."""
    trial.require_removal()
    require(not trial.once(_live_on).outlived_removal, "an empty sandbox", "the file was still there")


@persistence.add(fix="When the task_id's sandbox is running, enter it. Do not replace or refuse it.")
def joined(trial: Trial) -> None:
    """A second session of the same identity joins the running sandbox, and the first keeps its files."""
    trial.require_removal()
    _resumed(trial)
    first, name = trial.started(persistent=True), _new_name()
    first.expect(f": >{name}")
    second = trial.started(persistent=True, task_id=first.task_id)
    require(
        second.holds(f"[ -e {name} ]"), "the second session sees the first's file", "it has another sandbox"
    )
    second.call(second.shell.disconnect, "leaving the sandbox", second.patience)
    require(first.holds(f"[ -e {name} ] && rm {name}"), "the first session keeps its file", "it was gone")


@persistence.add()
def forgets(trial: Trial) -> None:
    """Clean-up destroys a non-persistent sandbox, as `session_isolated_when_nonpersistent` claims."""
    trial.require_container()
    if not trial.traits.session_isolated_when_nonpersistent:
        raise Skip("The backend does not claim session_isolated_when_nonpersistent.")
    task_id, name = new_task_id(), _new_name()
    if not _live(trial, task_id, f"(: >{name}) 2>/dev/null", persistent=False):
        raise NotTried("Commands cannot write where they start. Choose another `cwd`.")
    found = _live(trial, task_id, f"[ -e {name} ] && rm {name}", persistent=False)
    require(not found, "the same task_id starts empty", "the earlier file was still there")
