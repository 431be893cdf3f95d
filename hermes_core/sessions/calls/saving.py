"""Takes a snapshot of a session's sandbox."""

import threading
import time
from functools import partial

from hermes_core.backends.settings import FORWARDING
from hermes_core.sessions.operations import Operation, Operations
from hermes_core.sessions.planning.choices import image_of, recorded_settings
from hermes_core.sessions.planning.plan import Plan
from hermes_core.sessions.sandboxes.sandbox import OpenSandbox
from hermes_core.sessions.stored.named import without_credentials
from hermes_core.sessions.stored.snapshots import FOR_A_FORK, KEPT, SAVING, StoredSnapshot, snapshots_of
from hermes_core.sessions.stored.storage import identity_of
from hermes_sdk import BackendError, ShellState, SnapshotInfo, awaited
from hermes_sdk._waiting import Task, Waiting, cancel_of, current_cancel
from hermes_sdk.adapter import BareEnvironment


def take_snapshot(
    operations: Operations, cancel: threading.Event | None, *, for_a_fork: bool
) -> StoredSnapshot:
    """Returns it held. It takes the shell's turn, so that the files and the shell's state agree."""
    stored = StoredSnapshot.new(operations.plan.scope)
    name = "fork" if for_a_fork else "snapshot"
    operation = Operation("command", "take a snapshot", cancel_of(cancel), f"{name} {stored.id}", name)
    saving: list[Task[SnapshotInfo]] = []

    def save(sandbox: OpenSandbox) -> None:
        left_out = ["running processes (only files are saved)"] * operations.lifecycle.has_work(sandbox)
        left_out += _begin_record(stored, sandbox)
        # A vendor's call cannot be interrupted, so it gets a thread that a cancel need not wait for.
        saving.append(Task(partial(_save_files, stored, sandbox), "snapshot", cancel=current_cancel()))
        left_out[:0] = map(sandbox.plan.backend.mask, saving[0].result().left_out)
        stored.write(status=FOR_A_FORK if for_a_fork else KEPT, left_out=left_out)

    def discard() -> None:
        saving[0].finished.wait()
        stored.release(operations.notify)

    snapshots_of(operations.plan_in_force.backend)  # before a sandbox is made for nothing
    try:
        operations.perform(operation, save)
    except BaseException:
        operation.cancel.set()
        if saving and not saving[0].finished.is_set():
            Task(discard, "discard")
        else:
            stored.release(operations.notify)
        raise
    return stored


def _begin_record(stored: StoredSnapshot, sandbox: OpenSandbox) -> list[str]:
    """Written first, so that `sandboxes prune` finds what a crash leaves. Names the exports that it lacks."""
    plan, environment = sandbox.plan, sandbox.environment
    backend, state = plan.backend, environment.state() or ShellState(environment.cwd)
    snapshots_of(backend)
    exports = without_credentials(
        state.exports, backend.secret_keys, backend.mask.including(_handed_over(plan))
    )
    stored.write(
        status=SAVING,
        backend=backend.name,
        image=image_of(backend, plan.scope, plan.catalog),
        settings=recorded_settings(plan.scope, backend),
        name=f"{identity_of(plan.scope)}-{stored.id}",
        reference="",
        cwd=state.cwd,
        exports=exports,
        left_out=[],
        time=time.time(),
    )
    return [f"the variable {name} (it holds a secret)" for name in sorted(state.exports.keys() - exports)]


def _handed_over(plan: Plan) -> dict[str, str]:
    backend = plan.backend
    names = [name for key in FORWARDING for name in backend.terminal[key]]
    return {name: backend.provider_scope.secret(name) or "" for name in names} | plan.passed_through


def _save_files(stored: StoredSnapshot, sandbox: OpenSandbox) -> SnapshotInfo:
    backend, vendors = sandbox.plan.backend, sandbox.environment
    if isinstance(vendors, BareEnvironment):
        vendors = getattr(vendors.inner, "__wrapped__", vendors.inner)
    info: object = awaited(snapshots_of(backend).create_snapshot(vendors, stored.info.name))
    if not (isinstance(info, SnapshotInfo) and isinstance(info.reference, str)):
        raise BackendError(
            f"The {backend.name} backend's create_snapshot returned no SnapshotInfo.",
            hint="Report this to the backend's vendor.",
        )
    with Waiting():  # even after a cancel, since removing it takes the reference
        stored.write(reference=info.reference)
    return info
