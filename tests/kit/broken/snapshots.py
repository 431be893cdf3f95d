"""Backends whose snapshots are faulty."""

import shutil

from hermes_sdk import BackendError, Capability, SnapshotInfo
from tests.kit.broken.entry import Broken
from tests.kit.sound import Jail, variant


class Saving(Jail):
    """The sound one, which the others vary."""

    capabilities = frozenset({Capability.SNAPSHOTS})

    def create_snapshot(self, environment, name):
        self.save(self.disk(environment.task_id), self.saved(name))
        return SnapshotInfo(name)

    def create_from_snapshot(self, snapshot, *, task_id, **arguments):
        if not self.saved(snapshot.name).exists():
            raise BackendError("The snapshot is gone.")
        self.restore(self.saved(snapshot.name), self.disk(task_id))
        return self.create_environment(task_id=task_id, **arguments)

    def remove_snapshot(self, snapshot):
        shutil.rmtree(self.saved(snapshot.name), ignore_errors=True)

    def save(self, source, target):
        shutil.copytree(source, target, symlinks=True)

    restore = save

    def saved(self, name):
        return self.scope.state_dir("saved") / name


def link(self, source, target):
    target.symlink_to(source)


def without_tmp(self, source, target):
    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns("tmp"))


def moving(self, source, target):
    Saving.save(self, source, target)
    for directory in source.glob("home/*"):
        shutil.rmtree(directory)


def removing_snapshots_too(self, task_id):
    Jail.remove_sandbox(self, task_id)
    if task_id in self.were_saved:
        shutil.rmtree(self.scope.state_dir("saved"))


def noting_the_source(self, environment, name):
    self.were_saved.append(environment.task_id)
    return Saving.create_snapshot(self, environment, name)


def empty_if_gone(self, snapshot, **arguments):
    self.saved(snapshot.name).mkdir(exist_ok=True)
    return Saving.create_from_snapshot(self, snapshot, **arguments)


BROKEN = [
    Broken(
        "declares snapshots and has none",
        "snapshots.declared",
        variant(Jail, capabilities=Saving.capabilities),
    ),
    Broken("restores nothing", "snapshots.files", variant(Saving, restore=lambda *paths: None)),
    Broken(
        "saves a link as a file",
        "snapshots.files",
        variant(Saving, save=lambda self, source, target: shutil.copytree(source, target)),
    ),
    Broken("drops /tmp in silence", "snapshots.left_out", variant(Saving, save=without_tmp)),
    Broken("moves the files into the snapshot", "snapshots.source_runs_on", variant(Saving, save=moving)),
    Broken("saves a pointer to the live sandbox", "snapshots.frozen", variant(Saving, save=link)),
    Broken("runs every copy on the snapshot itself", "snapshots.apart", variant(Saving, restore=link)),
    Broken(
        "deletes a sandbox's snapshots with it",
        "snapshots.outlives",
        variant(
            Saving, were_saved=[], create_snapshot=noting_the_source, remove_sandbox=removing_snapshots_too
        ),
    ),
    Broken("never deletes a snapshot", "snapshots.removed", variant(Saving, remove_snapshot=lambda *_: None)),
    Broken(
        "gives an empty sandbox for a snapshot that is gone",
        "snapshots.removed",
        variant(Saving, create_from_snapshot=empty_if_gone),
    ),
    Broken(
        "cannot remove a snapshot that is not there",
        "snapshots.removal_of_none",
        variant(Saving, remove_snapshot=lambda self, snapshot: shutil.rmtree(self.saved(snapshot.name))),
    ),
]
