"""The vendors end a sandbox after five minutes, unless they are told otherwise."""

import time

import pytest

from hermes_sdk import ConnectionLost, SandboxGone
from tests.support.machine import wait_until

BACKENDS = ("modal", "daytona", "vercel_sandbox")


@pytest.fixture
def quick_renewals(monkeypatch):
    monkeypatch.setattr("hermes_sdk.cloud.lease.RENEWALS_PER_LEASE", 6000)


def next_notice(environment):
    notices = []
    wait_until(lambda: notices.extend(environment.execute("true")["notices"]) or notices)
    return " ".join(notices)


def pass_time(service, box, minutes):
    """Advances the service's clock in steps, with time for a renewal after each."""
    for _ in range(minutes // 5):
        service.advance(300)
        wait_until(lambda: box.deadline > service.now() + 500)


@pytest.mark.usefixtures("quick_renewals")
def test_a_sandbox_in_use_outlives_the_default_limit(create, service, task):
    environment = create()
    environment.execute("sleep 1000 &")
    pass_time(service, service.box(task), minutes=30)
    result = environment.execute("kill -0 $!")
    assert (result["exit_code"], result["notices"]) == (0, [])


@pytest.mark.usefixtures("quick_renewals")
def test_renewals_that_fail_are_announced(cloud, create, service):
    environment = create()
    environment.execute("true")
    service.fail("renew" if cloud.vendor.backend == "daytona" else "status", "rate")
    assert "could not be kept alive" in next_notice(environment)


def test_clean_up_stops_a_persistent_sandbox(create, service):
    create(persistent=True).cleanup()
    assert not any(box.running for box in service.boxes)


class TestLeaseAtTheService:
    BACKENDS = ("daytona", "vercel_sandbox")

    @pytest.mark.slow
    @pytest.mark.parametrize("persistent", [True, False])
    def test_an_abandoned_sandbox_ends(self, create, service, task, persistent):
        environment = create(persistent=persistent)
        environment.execute("echo kept > ~/file")
        environment.disconnect()
        box = service.box(task)
        service.advance(601)
        assert not box.running
        assert create(persistent=persistent).execute("cat ~/file")["exit_code"] == (0 if persistent else 1)

    def test_a_persistent_sandbox_that_was_stopped_is_resumed_with_a_notice(self, create, service):
        environment = create(persistent=True)
        environment.execute("echo kept > ~/file; export KEPT=yes")
        service.advance(601)
        try:
            result = environment.execute("cat ~/file; echo $KEPT")
        except ConnectionLost as error:  # The command was on its way before the news came.
            assert "stopped the sandbox" in error.message
            result = environment.execute("cat ~/file; echo $KEPT")
        assert result["output"] == "kept\nyes\n"
        assert "had stopped the sandbox" in " ".join(result["notices"])

    def test_a_sandbox_that_is_not_persistent_is_gone_once_stopped(self, create, service):
        environment = create()
        environment.execute("true")
        service.advance(601)
        with pytest.raises(SandboxGone):
            environment.execute("true")


class TestVercel:
    BACKENDS = ("vercel_sandbox",)

    @pytest.mark.usefixtures("quick_renewals")
    def test_the_limit_of_the_plan_is_announced_ahead(self, create, service, task):
        environment = create(persistent=True)
        pass_time(service, service.box(task), minutes=30)
        service.advance(360)
        assert "Vercel will stop this sandbox in about 4 min" in next_notice(environment)

    @pytest.mark.usefixtures("quick_renewals")
    def test_two_users_do_not_pile_up_extensions(self, create, service, task):
        create(), create()
        service.requests.clear()
        wait_until(lambda: service.requests["status"] > 20)
        assert service.box(task).deadline < service.now() + 620


class TestModal:
    """Here the lease is kept inside the sandbox, by its real clock."""

    BACKENDS = ("modal",)

    @pytest.mark.slow
    def test_the_sandbox_lives_while_it_is_renewed_and_then_ends(self, create, provider, service, task):
        provider.lease_seconds = 5
        environment = create(persistent=True)
        environment.execute("echo saved > ~/file")
        box = service.box(task)
        time.sleep(7)
        wait_until(lambda: service.snapshots)
        assert environment.execute("echo alive")["output"] == "alive\n"

        environment.disconnect()
        service.run(box.spawn(["sleep", "1000"]))  # As the shell of a crashed process would linger.
        wait_until(lambda: not box.running)
        result = create(persistent=True).execute("cat ~/file")
        assert result["output"] == "saved\n"
        assert "without a final snapshot" in " ".join(result["notices"])

    def test_the_limit_of_a_day_is_announced_ahead(self, create, service, task):
        create()
        service.box(task).labels["hermes-started"] = str(int(time.time()) - 24 * 3600 + 600)
        assert "Modal will end this sandbox in about 10 min" in next_notice(create())
