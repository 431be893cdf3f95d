"""Sandboxes without a network. The only server is the test's own, in a namespace that has only loopback."""

from dataclasses import replace

import pytest

from hermes_core import open_session
from hermes_sdk import ConfigError, Unsupported
from tests.support.network import FETCH, LISTED, UNLISTED, site

BACKENDS = ("modal", "daytona", "vercel_sandbox")


@pytest.fixture
def server(service, tmp_path):
    service.gives_network = True
    with site(tmp_path / "site") as server:
        server.fetch = f"{FETCH} http://{LISTED}:{server.port}/hello"
        yield server


@pytest.fixture
def offline(provider):
    return provider.bind(replace(provider.scope, terminal={**provider.scope.terminal, "network": "none"}))


@pytest.mark.slow
def test_an_offline_sandbox_cannot_reach_what_another_can_also_once_resumed(create, offline, server, task):
    assert create(task_id=f"{task}-open").execute(server.fetch)["output"] == "hello\n"
    for _ in range(2):
        environment = create(provider=offline, persistent=True)
        assert "Connection refused" in environment.execute(server.fetch)["output"]
        environment.cleanup()
    assert len(server.seen) == 1


def test_a_sandbox_that_has_a_network_is_not_joined_by_an_offline_session(create, offline, server):
    create(persistent=True)
    with pytest.raises(ConfigError, match="network"):
        create(provider=offline, persistent=True)


def test_an_allowlist_is_reached_through_the_proxy_alone(cloud, machine, server):
    cloud.configure(machine.home, network="allowlist", network_allow=[LISTED])
    with open_session(fresh=True) as session:
        assert session.run(server.fetch).output == "hello\n"
        assert "403" in session.run(server.fetch.replace(LISTED, UNLISTED)).output
        assert "Connection refused" in session.run(f"no_proxy='*' {server.fetch}").output
    assert len(server.seen) == 1


class TestPolicyAtTheService:
    BACKENDS = ("daytona", "vercel_sandbox")

    def test_a_sandbox_whose_policy_was_opened_is_refused(self, cloud, create, offline, service, task):
        create(provider=offline, persistent=True).cleanup()
        if cloud.vendor.backend == "daytona":
            service.box(task).spec["network_policy"]["allow_domains"] = ["files.test"]
        else:
            service.box(task).spec["networkPolicy"] = {"mode": "allow-all"}
        with pytest.raises(ConfigError, match="to be offline"):
            create(provider=offline, persistent=True)


class TestModal:
    BACKENDS = ("modal",)

    def test_a_fork_of_a_sandbox_that_had_a_network_has_none(self, create, provider, offline, server, task):
        snapshot = provider.create_snapshot(create(), "first")
        copy = offline.create_from_snapshot(snapshot, cwd="~", timeout=60, task_id=f"{task}-copy")
        try:
            assert "Connection refused" in copy.execute(server.fetch)["output"]
        finally:
            copy.cleanup()


class TestSprites:
    BACKENDS = ("sprites",)

    def test_it_refuses_before_any_request(self, create, offline, service):
        with pytest.raises(Unsupported, match="without a network"):
            create(provider=offline)
        assert not service.requests
