"""Creating, keeping, listing and removing sandboxes."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import ConfigError
from tests.cloud.standins.base import TOKENS


def listed(provider):
    return {sandbox.task_id for sandbox in provider.list_sandboxes()}


def test_a_persistent_sandbox_keeps_its_files(create):
    first = create(persistent=True)
    first.execute("echo kept > ~/file")
    first.cleanup()
    result = create(persistent=True).execute("cat ~/file")
    assert (result["output"], result["notices"]) == ("kept\n", [])


def test_clean_up_destroys_a_sandbox_that_is_not_persistent(create, provider, task):
    environment = create()
    environment.execute("echo lost > ~/file")
    assert task in listed(provider)
    environment.cleanup()
    assert task not in listed(provider)
    assert create().execute("cat ~/file")["exit_code"] == 1


def test_removing_a_persistent_sandbox_deletes_its_files(create, provider, task):
    environment = create(persistent=True)
    environment.execute("echo kept > ~/file")
    environment.cleanup()
    assert task in listed(provider)
    provider.remove_sandbox(task)
    provider.remove_sandbox(task)
    assert task not in listed(provider)
    result = create(persistent=True).execute("cat ~/file")
    assert (result["exit_code"], result["notices"]) == (1, [])


class TestDeletedAtTheService:
    """Modal keeps files in snapshots, whose loss test_vendors.py covers."""

    BACKENDS = ("sprites", "daytona", "vercel_sandbox")

    def test_the_loss_of_a_persistent_sandbox_is_announced_once(self, create, service, task):
        create(persistent=True).cleanup()
        service.vanish(task)
        second = create(persistent=True)
        [notice] = second.execute("true")["notices"]
        assert "without those files" in notice
        second.cleanup()
        assert not create(persistent=True).execute("true")["notices"]

    def test_a_sandbox_that_was_not_to_be_kept_is_not_missed(self, create, service):
        create().cleanup()
        assert not create().execute("true")["notices"]


def test_two_environments_created_at_once_share_one_sandbox(create):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: create(persistent=True), range(2))
    first.execute("echo shared > ~/file")
    result = second.execute("cat ~/file")
    assert (result["output"], result["notices"]) == ("shared\n", [])


def test_disconnecting_leaves_the_sandbox_to_its_other_user(create):
    first, second = create(), create()
    first.execute("echo here > ~/file")
    first.disconnect()
    assert second.execute("cat ~/file")["output"] == "here\n"


def test_a_running_sandbox_of_another_size_is_not_reused(cloud, create, task):
    if cloud.vendor.backend == "sprites":
        pytest.skip("all Sprites have one size")
    environment = create(persistent=True, cpu=1, memory=2048)
    with pytest.raises(ConfigError, match=f"hermes sandboxes remove {task}"):
        create(persistent=True, cpu=2, memory=4096)
    assert environment.execute("echo unharmed")["output"] == "unharmed\n"


def test_a_session_that_is_not_persistent_cannot_destroy_a_persistent_sandbox(create):
    create(persistent=True)
    with pytest.raises(ConfigError, match="persistence"):
        create(persistent=False)


def test_any_task_id_works_and_similar_ones_stay_apart(create, provider, service):
    ids = ["default", "Default", "a/b ü?#", "x" * 300, "hermes-"]
    for task_id in ids:
        create(task_id=task_id)
    found = listed(provider)
    assert len(found) == len(ids)
    assert {"default", "Default"} < found
    for task_id in found:
        provider.remove_sandbox(task_id)
    assert not service.boxes


def test_a_sandbox_that_we_did_not_make_is_neither_listed_nor_removed(create, provider, service, task):
    create()
    box = service.box(task)
    for labels in (box.labels, *([box.spec.get("labels"), box.spec.get("tags")] if not box.labels else [])):
        if labels:
            labels.clear()
    assert listed(provider) == set()
    provider.remove_sandbox(task)
    assert box.running


def test_two_profiles_in_one_process_use_their_own_accounts(
    cloud, create, service, machine, task, monkeypatch
):
    monkeypatch.setenv(cloud.vendor.token_variable, "the-process-has-another-token")
    bob = cloud.provider(machine.root / "bob", variables=cloud.variables(TOKENS[1]))
    before = dict(os.environ)
    create().execute("echo alice > ~/owner")
    create(provider=bob).execute("echo bob > ~/owner")
    owners = [(service.box(task, token).root / "root/owner").read_text() for token in TOKENS]
    assert owners == ["alice\n", "bob\n"]
    assert dict(os.environ) == before


def test_a_command_costs_one_request_at_most(create, service, monkeypatch):
    # On a busy machine a pipe is freed late, and replacing it as if a job held it takes requests.
    monkeypatch.setattr("hermes_sdk.shell.live.turn._RELEASE_SECONDS", 30)
    environment = create()
    environment.execute("true")
    service.requests.clear()
    for number in range(20):
        assert environment.execute(f"echo {number}")["output"] == f"{number}\n"
    assert service.requests.total() <= 20


@pytest.mark.slow
def test_binary_data_above_the_request_limits_arrives_whole(create):
    data = random.Random(1).randbytes(3_000_000)
    received = []
    result = create().execute("cat", stdin_data=data, on_output=received.append)
    assert result["exit_code"] == 0
    assert b"".join(received) == data


@pytest.mark.slow
def test_many_live_shells_answer_side_by_side(create):
    environments = [create() for _ in range(8)]
    for _ in range(2):
        assert [each.execute("echo alive")["output"] for each in environments] == ["alive\n"] * 8
