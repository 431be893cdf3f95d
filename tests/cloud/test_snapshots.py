"""Modal's snapshots for forks, beside those that keep a persistent sandbox's files."""

import pytest

from hermes_core import open_session
from hermes_sdk import BackendError, SandboxGone, SnapshotInfo

BACKENDS = ("modal",)


@pytest.fixture
def fork(provider, task):
    made = []

    def fork(snapshot, **config):
        made.append(
            provider.create_from_snapshot(
                snapshot, cwd="~", timeout=60, task_id=f"{task}-{len(made)}", container_config=config
            )
        )
        return made[-1]

    yield fork
    for environment in made:
        environment.cleanup()


@pytest.mark.slow
def test_a_snapshot_never_expires_and_is_apart_from_persistence(create, provider, service, task, fork):
    environment = create(persistent=True)
    environment.execute("echo saved > ~/file")
    snapshot = provider.create_snapshot(environment, "first")
    assert service.lifetimes[snapshot.reference] == -1
    environment.execute("echo later > ~/file")
    environment.cleanup()
    resumed = create(persistent=True)
    assert resumed.execute("cat ~/file")["output"] == "later\n"
    resumed.cleanup()

    provider.remove_sandbox(task)
    assert fork(snapshot).execute("cat ~/file")["output"] == "saved\n"
    for _ in range(2):
        provider.remove_snapshot(snapshot)
    assert snapshot.reference not in service.snapshots


def test_a_fork_takes_the_present_size_and_leaves_nothing(create, provider, service, task, fork):
    snapshot = provider.create_snapshot(create(memory=1024), "first")
    images = set(service.snapshots)
    copy = fork(snapshot, container_memory=2048, container_persistent=True)
    assert service.box(f"{task}-0").spec.resources.memory_mb == 2048
    copy.cleanup()
    assert ([each.task_id for each in provider.list_sandboxes()], set(service.snapshots)) == ([task], images)


@pytest.mark.parametrize(("reference", "said"), [("im-deleted", "no longer has"), ("", "never finished")])
def test_a_snapshot_that_is_not_there_gives_no_empty_sandbox(provider, service, fork, reference, said):
    snapshot = SnapshotInfo("first", reference)
    with pytest.raises(BackendError, match=said) as raised:
        fork(snapshot)
    assert (type(raised.value), service.boxes) == (BackendError, [])
    provider.remove_snapshot(snapshot)


def test_a_sandbox_that_has_ended_cannot_be_saved(create, provider, service, task):
    environment = create()
    service.vanish(task)
    with pytest.raises(SandboxGone):
        provider.create_snapshot(environment, "first")


@pytest.mark.slow
def test_a_later_session_and_two_forks_start_from_a_sessions_snapshot(cloud, machine, service):
    cloud.configure(machine.home)
    images = set(service.snapshots)
    with open_session(fresh=True) as session:
        session.run("mkdir ~/work && cd ~/work && echo base > file && export STAGE=ready")
        saved = session.snapshot()
        with session.fork() as first, session.fork() as second:
            first.run("echo first >> file")
            second.run("echo second >> file")
            seen = [each.run("cat file").output for each in (session, first, second)]
    assert seen == ["base\n", "base\nfirst\n", "base\nsecond\n"]
    with open_session(snapshot=saved.id) as later:
        assert later.run("cat file; echo $STAGE").output == "base\nready\n"
    assert machine.hermes("snapshots", "remove", saved.id).returncode == 0
    assert (service.boxes, set(service.snapshots)) == ([], images)
