"""What a user is told when the service, the account or the network fails."""

import socket
import sys
import threading

import pytest

from hermes_sdk import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    ConnectionLost,
    HermesError,
    QuotaError,
    RateLimited,
    SandboxGone,
)
from tests.support.machine import wait_until

pytestmark = pytest.mark.usefixtures("quick_retries")


def run_while(environment, box, event):
    """Runs a command that counts its runs in ~/runs, and waits for ~/go. `event` comes while it waits."""

    def interfere():
        wait_until((box.root / "root/runs").exists)
        event()

    thread = threading.Thread(target=interfere)
    thread.start()
    try:
        return environment.execute("echo run >> ~/runs; until [ -e ~/go ]; do sleep 0.05; done; echo done")
    finally:
        thread.join()


def test_a_missing_sdk_names_what_to_install(cloud, provider, create, monkeypatch):
    monkeypatch.setitem(sys.modules, cloud.vendor.sdk, None)  # How Python marks a module as absent.
    status, detail = provider.probe()
    assert (status, "pip install" in detail) == ("needs_setup", True)
    with pytest.raises(BackendUnavailable, match="pip install"):
        create()


def test_missing_credentials_are_named_even_if_the_process_has_some(cloud, create, machine, monkeypatch):
    for name, value in cloud.variables().items():
        monkeypatch.setenv(name, value)
    provider = cloud.provider(machine.home, variables={})
    status, detail = provider.probe()
    assert (status, cloud.vendor.token_variable in detail) == ("needs_setup", True)
    assert not all(ok for ok, _, _ in provider.doctor_checks())
    with pytest.raises(AuthenticationError, match=cloud.vendor.token_variable):
        create(provider=provider)


@pytest.mark.parametrize("token", ["wrong-token-1234", "wrong-token\n1234", "wrong-token-\u200b1234"])
def test_a_bad_token_is_reported_at_once_and_never_quoted(cloud, create, service, machine, token):
    provider = cloud.provider(machine.home, variables=cloud.variables(token))
    with pytest.raises(AuthenticationError, match="hermes setup") as raised:
        create(provider=provider)
    assert "wrong-token" not in str(raised.value)
    assert service.requests.total() <= 1


def test_a_full_quota_is_not_retried(create, service):
    service.quota = 0
    with pytest.raises(QuotaError, match="hermes sandboxes"):
        create()
    assert service.requests["create"] == 1


def test_a_rate_limit_that_lasts_is_reported(create, service):
    service.fail("create", "rate")
    with pytest.raises(RateLimited, match="try again"):
        create()
    assert service.requests["create"] == 4


@pytest.mark.parametrize("operation", ["create", "exec"])
@pytest.mark.parametrize("kind", ["rate", "outage"])
def test_a_passing_failure_is_retried(create, service, operation, kind):
    service.fail(operation, kind, times=2)
    assert create().execute("echo ok")["output"] == "ok\n"
    assert service.faults[operation].times == 0


def test_an_outage_is_reported(create, service):
    service.fail("*", "outage")
    with pytest.raises(BackendUnavailable, match="not answering"):
        create()


def test_a_service_that_refuses_connections_is_an_outage(cloud, create, service, machine, monkeypatch):
    if cloud.vendor.backend == "modal":
        pytest.skip("Modal's SDK tries to connect for a minute, and has no setting for that")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(service, "url", f"http://127.0.0.1:{closed.getsockname()[1]}")
        if cloud.vendor.url_variable:
            monkeypatch.setenv(cloud.vendor.url_variable, service.url)
        with pytest.raises(BackendUnavailable, match="not answering"):
            create(provider=cloud.provider(machine.home))


def test_an_address_with_no_api_is_not_mistaken_for_a_lost_sandbox(create, service):
    service.fail("*", "missing")
    with pytest.raises(HermesError, match=r"API|404") as raised:
        create()
    assert not isinstance(raised.value, SandboxGone)


def test_a_lost_answer_to_create_makes_no_second_sandbox(create, service):
    service.fail("create", "outage", times=1, applied=True)
    assert create().execute("echo ok")["output"] == "ok\n"
    assert len(service.boxes) == 1


def test_a_sandbox_that_vanishes_under_a_command_is_reported(create, service, task):
    with pytest.raises(SandboxGone) as raised:
        run_while(create(), service.box(task), lambda: service.vanish(task))
    assert raised.value.may_have_run


def test_a_sandbox_that_vanished_between_commands_is_reported(create, service, task):
    environment = create()
    environment.execute("true")
    service.vanish(task)
    with pytest.raises(SandboxGone):
        environment.execute("true")


def test_a_dropped_connection_never_runs_a_command_twice(cloud, create, service, task):
    environment = create()
    environment.execute("export KEPT=yes")
    box = service.box(task)

    def drop():
        service.drop_connections()
        if cloud.vendor.backend != "sprites":
            (box.root / "root/go").touch()

    if cloud.vendor.backend == "sprites":  # The others resume the output where it stopped.
        with pytest.raises(ConnectionLost) as raised:
            run_while(environment, box, drop)
        assert raised.value.may_have_run
        assert not isinstance(raised.value, SandboxGone)
        # The old shell ends late, and must spare the new one.
        assert environment.execute("sleep 2")["exit_code"] == 0
    else:
        assert run_while(environment, box, drop)["output"] == "done\n"
    assert environment.execute("cat ~/runs; echo $KEPT")["output"] == "run\nyes\n"


def test_a_failed_clean_up_is_reported_and_the_sandbox_can_be_removed_later(create, provider, service, task):
    environment = create()
    service.fail("destroy", "rate")
    with pytest.raises(RateLimited):
        environment.cleanup()
    service.reset()
    provider.remove_sandbox(task)
    assert not service.boxes


class TestInputOverRequests:
    BACKENDS = ("modal", "daytona", "vercel_sandbox")

    def test_a_command_that_was_rate_limited_runs_once(self, create, service):
        environment = create()
        environment.execute("true")
        service.fail("stdin", "rate", times=1)
        assert environment.execute("echo run >> ~/runs; cat ~/runs")["output"] == "run\n"
        assert environment.execute("cat ~/runs")["output"] == "run\n"

    def test_a_command_whose_receipt_was_lost_is_not_sent_again(self, cloud, create, service, task):
        environment = create()
        environment.execute("true")
        service.fail("stdin", "outage", times=1, applied=True)
        if cloud.vendor.backend == "daytona":  # The others number their input, so repeating it is safe.
            with pytest.raises(ConnectionLost) as raised:
                environment.execute("echo run >> ~/runs; sleep 1")
            assert raised.value.may_have_run
            assert environment.execute("cat ~/runs 2>/dev/null")["output"] in ("", "run\n")
        else:
            environment.execute("echo run >> ~/runs")
            assert environment.execute("cat ~/runs")["output"] == "run\n"

    def test_an_image_that_does_not_exist_is_not_mistaken_for_a_lost_sandbox(self, create, service):
        for _ in range(2):
            with pytest.raises(BackendError, match="image") as raised:
                create(image="example/no-such-image:1")
            assert type(raised.value) is BackendError
