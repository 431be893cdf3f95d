"""A snapshot is the files of one moment. It outlives its sandbox, and each copy of it is on its own."""

import posixpath
import shlex
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from hermes_sdk.provider import Capability, TerminalEnvironmentProvider
from hermes_sdk.snapshots import SnapshotInfo, SnapshotProvider
from hermes_sdk.testing.check import Failure, Group, Skip, describe, require, show
from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial

checks = Group(
    "snapshots",
    fix="Copy the files in create_snapshot(), and give each new sandbox a copy of its own.",
    needs=Capability.SNAPSHOTS,
)
_METHODS = ("create_snapshot", "create_from_snapshot", "remove_snapshot")


class _Restoring:
    """The provider, for which a new sandbox is a copy of one snapshot."""

    def __init__(self, trial: Trial, snapshot: SnapshotInfo) -> None:
        self._provider = trial.provider
        self.create_environment = partial(_vendor(trial).create_from_snapshot, snapshot)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._provider, name)


class _Snapshots(ExitStack):
    """Ends the sandboxes and then their snapshots, in the order in which the core would."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._trial = trial

    def take(self, box: TrialSandbox) -> SnapshotInfo:
        trial, name = self._trial, _new_name()
        save = partial(_vendor(trial).create_snapshot, box.raw, name)
        saved: object = trial.ask(save, "create_snapshot()", 8 * trial.patience)
        if not (isinstance(saved, SnapshotInfo) and saved.name == name):
            raise Failure("create_snapshot() returns a SnapshotInfo with its name", show(saved))
        self.callback(self._discard, saved)
        return saved

    def copy(self, snapshot: SnapshotInfo) -> TrialSandbox:
        box = self._trial.started(
            provider=cast(TerminalEnvironmentProvider, _Restoring(self._trial, snapshot))
        )
        self.callback(box.close)
        return box

    def remove(self, snapshot: SnapshotInfo) -> None:
        trial = self._trial
        trial.ask(partial(_vendor(trial).remove_snapshot, snapshot), "remove_snapshot()", 2 * trial.patience)

    def _discard(self, snapshot: SnapshotInfo) -> None:
        try:
            self.remove(snapshot)
        except Exception as error:
            self._trial.problems.append(f"Removing the snapshot {snapshot.name} failed. {describe(error)}")


@dataclass(frozen=True)
class _Copies:
    kept: list[str]
    unsaid: list[str]
    """The places that a copy lacks although `left_out` does not name them."""
    exact: bool
    source_intact: bool
    saw_later: bool
    saw_sibling: bool


@dataclass(frozen=True)
class _Lifetime:
    loss: str = ""
    """Why a snapshot could not be used once the sandbox and the snapshot before it were gone."""
    outlived_removal: bool = False


def _vendor(trial: Trial) -> SnapshotProvider:
    return cast(SnapshotProvider, trial.provider)


def _new_name() -> str:
    return f"hermes-kit-{uuid.uuid4().hex}"


def _fill(box: TrialSandbox) -> list[str]:
    """Leaves a directory in each place that can be written to, and returns their paths."""
    name = _new_name()
    files = "echo saved >file && chmod 750 file && ln -s file link && mkdir empty"
    make = f'(cd "$place" && mkdir {name} && cd {name} && {files} && pwd -P) 2>/dev/null'
    return box.output(f'for place in . "$HOME" /tmp; do {make}; done; :').splitlines()


def _with(box: TrialSandbox, places: list[str], name: str) -> list[str]:
    return [place for place in places if box.holds(f"[ -f {shlex.quote(place)}/{name} ]")]


def _touch(box: TrialSandbox, places: list[str], name: str) -> None:
    for place in places:
        box.expect(f": >{shlex.quote(place)}/{name}")


def _is_named(place: str, snapshot: SnapshotInfo) -> bool:
    named = (posixpath.join(text.partition(" (")[0], "") for text in snapshot.left_out)
    return any(map(place.startswith, named))


def _copy_twice(trial: Trial) -> _Copies:
    source = trial.started()
    places = _fill(source)
    with _Snapshots(trial) as snapshots:
        saved = snapshots.take(source)
        intact = _with(source, places, "file")
        _touch(source, intact, "later")
        first = snapshots.copy(saved)
        kept = _with(first, places, "file")
        _touch(first, kept, "sibling")
        alike = '[ "$(cat file)" = saved ] && [ -x file ] && [ -h link ] && [ -d empty ]'
        return _Copies(
            kept=kept,
            unsaid=[place for place in places if place not in kept and not _is_named(place, saved)],
            exact=all(first.holds(f"(cd {shlex.quote(place)} && {alike})") for place in kept),
            source_intact=intact == places,
            saw_later=bool(_with(first, kept, "later")),
            saw_sibling=any(_with(box, kept, "sibling") for box in (source, snapshots.copy(saved))),
        )


def _outlive(trial: Trial) -> _Lifetime:
    if not trial.once(_copy_twice).kept:
        raise Skip("A copy has none of the files.")
    box = trial.started()
    places = _fill(box)
    with _Snapshots(trial) as snapshots:
        earlier = None
        for _ in ("of a sandbox", "of its copy"):
            saved = snapshots.take(box)
            box.close()
            if trial.removes_sandboxes:
                trial.remove(box.task_id)
            if earlier:
                snapshots.remove(earlier)
            try:
                box, earlier = snapshots.copy(saved), saved
            except Exception as error:
                return _Lifetime(loss=describe(error))
            if not _with(box, places, "file"):
                return _Lifetime(loss="a copy of it had none of the files")
        box.close()
        snapshots.remove(saved)
        try:
            snapshots.copy(saved)
        except Failure:
            raise
        except Exception:
            return _Lifetime()
        return _Lifetime(outlived_removal=True)


@checks.add(fix=f"Write {', '.join(_METHODS)}, and declare session_isolated_when_nonpersistent.")
def declared(trial: Trial) -> None:
    """A backend with snapshots has their three methods, and can give a copy a sandbox of its own."""
    lacking = [name for name in _METHODS if not callable(getattr(trial.provider, name, None))]
    lacking += ["session_isolated_when_nonpersistent"] * (
        not trial.traits.session_isolated_when_nonpersistent
    )
    require(not lacking, "all that a snapshot needs", f"it lacks {', '.join(lacking)}")


@checks.add()
def files(trial: Trial) -> None:
    """A copy of a snapshot has the files, with their modes, links and empty directories."""
    copies = trial.once(_copy_twice)
    require(bool(copies.kept), "the files of the first directory, the home or /tmp", "none was there")
    require(copies.exact, "the same content, modes, links and empty directories", "the copy differed")


@checks.add(fix="Put each place that is not saved into SnapshotInfo.left_out, as `/path (the reason)`.")
def left_out(trial: Trial) -> None:
    """A snapshot names each place whose files it leaves out."""
    unsaid = trial.once(_copy_twice).unsaid
    require(not unsaid, "each file is saved, or said to be left out", f"{show(unsaid)} went in silence")


@checks.add(fix="Leave the sandbox running in create_snapshot(), with its files in place.")
def source_runs_on(trial: Trial) -> None:
    """A sandbox keeps its files and runs on after its snapshot."""
    require(trial.once(_copy_twice).source_intact, "the sandbox is untouched", "files were gone")


@checks.add()
def frozen(trial: Trial) -> None:
    """A snapshot does not change with its sandbox."""
    require(not trial.once(_copy_twice).saw_later, "the files of that moment", "a later file was in it")


@checks.add()
def apart(trial: Trial) -> None:
    """A file that one copy of a snapshot writes reaches no other sandbox."""
    require(not trial.once(_copy_twice).saw_sibling, "separate files", "another sandbox had the file")


@checks.add(fix="Store a snapshot apart from its sandbox, and from the snapshot that the sandbox came from.")
def outlives(trial: Trial) -> None:
    """A snapshot outlives its sandbox, and the snapshot that the sandbox came from."""
    loss = trial.once(_outlive).loss
    require(not loss, "a copy with the files", loss)


@checks.add(fix="Delete it in remove_snapshot(), and raise in create_from_snapshot() when it is gone.")
def removed(trial: Trial) -> None:
    """A removed snapshot gives an error, and never a sandbox."""
    if (lifetime := trial.once(_outlive)).loss:
        raise Skip("The snapshot did not last until it was removed.")
    require(not lifetime.outlived_removal, "create_from_snapshot() raises", "it returned a sandbox")


@checks.add(fix="Return quietly from remove_snapshot() for one that does not exist, or has no reference.")
def removal_of_none(trial: Trial) -> None:
    """Removing a snapshot that was never finished is no error."""
    _Snapshots(trial).remove(SnapshotInfo(_new_name()))
