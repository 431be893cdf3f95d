"""The rule in a session, on acmebox, whose own setting asks for the host's network."""

import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from hermes_core import HermesError, Unsupported, open_session
from hermes_core.network import proxy
from hermes_sdk.ports import inlet
from tests.support.machine import wait_until, write
from tests.support.network import (
    ALLOW,
    FETCH,
    LISTED,
    allowlist_settings,
    only_the_allowlist_is_reached,
    resolve_test_names,
    site,
)
from tests.support.plugins import directory_plugin, install_example
from tests.support.ports import unused_port
from tests.support.processes import require_bwrap


@pytest.fixture(autouse=True)
def configure(machine, monkeypatch):
    def configure(path=machine.home, **terminal):
        plugins = {"entries": {"acmebox": {"settings": {"network": True}}}}
        config = {"terminal": {"backend": "acmebox", **terminal}, "plugins": plugins}
        write(path / "config.yaml", yaml.safe_dump(config))

    require_bwrap()
    install_example(machine, "acmebox")
    monkeypatch.syspath_prepend(machine.site)
    resolve_test_names(monkeypatch)
    configure(network="allowlist", network_allow=ALLOW)
    return configure


@pytest.fixture
def server(machine):
    with site(machine.root / "site") as server:
        server.fetch = f"{FETCH} http://{LISTED}:{server.port}/hello"
        yield server


@pytest.mark.slow
def test_only_the_allowlist_is_reached(machine):
    with open_session(settings=allowlist_settings(machine)) as session:
        only_the_allowlist_is_reached(session, machine)


def test_under_none_nothing_is_reached_and_a_kept_sandbox_is_not_reused(configure, server):
    configure()
    with open_session() as session:
        assert session.run(f"{server.fetch} | tee kept").output == "hello\n"
    configure(network="none", network_allow=ALLOW)
    with open_session() as session:
        assert "no network" in session.prompt_hints()
        result = session.run(f"ls; {server.fetch}")
        assert "Connection refused" in result.output and "kept" not in result.output
        assert "made under another terminal.network" in result.notices[0]
    configure()
    with open_session() as session:
        assert session.run("cat kept").output == "hello\n"


def test_the_model_explain_and_doctor_are_told_the_rule(machine, configure):
    configure(network="allowlist", network_allow=["*.a.test"], network_deny=["b.a.test"])
    with open_session() as session:
        hints = session.prompt_hints()
    explained = json.loads(machine.hermes("explain", "--json", "true").stdout)["network"]
    [row] = [
        row for row in json.loads(machine.hermes("doctor", "--json").stdout) if row["label"] == "Network"
    ]
    for text in (hints, explained, row["detail"]):
        assert "reaches only *.a.test" in text and "never reaches b.a.test" in text


def test_a_host_that_is_added_is_reached_after_a_reload_in_the_same_sandbox(configure, server):
    configure(network="allowlist")
    with open_session() as session:
        assert "403" in session.run(f"touch /tmp/same; {server.fetch}").output
        configure(network="allowlist", network_allow=[LISTED])
        session.reload()
        result = session.run(f"ls /tmp/same; {server.fetch}")
        assert (result.output, result.notices) == ("/tmp/same\nhello\n", [])


def test_a_new_pinned_deny_ends_a_running_commands_connection(machine, configure, server):
    place, connected = f"{LISTED}:{server.port}", threading.Event()
    hold = rf"""exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}
        printf 'CONNECT {place} HTTP/1.1\r\nHost: x\r\n\r\n' >&3; head -1 <&3; cat <&3; {server.fetch}"""
    with open_session() as session, ThreadPoolExecutor() as pool:
        running = pool.submit(session.run, hold, on_output=lambda _: connected.set())
        assert connected.wait(60)
        configure(machine.managed, network_deny=[LISTED])
        result = running.result(60)
    assert result.output.startswith("HTTP/1.1 200") and "403" in result.output
    assert any("terminal.network_deny" in notice for notice in result.notices)


def test_a_new_pinned_rule_ends_a_command_that_still_has_the_network(machine, configure, server):
    configure()
    started = threading.Event()
    with open_session() as session, ThreadPoolExecutor() as pool:
        running = pool.submit(session.run, "echo; sleep 100", on_output=lambda _: started.set())
        assert started.wait(60)
        configure(machine.managed, network="none")
        assert running.result(60).cancelled
        assert "Connection refused" in session.run(server.fetch).output


def test_if_the_proxy_fails_the_network_is_off(monkeypatch, server):
    monkeypatch.setattr(proxy, "serve", None)
    with open_session() as session:
        assert session.run(server.fetch, timeout=60).exit_code == 1
    assert server.seen == []


def test_the_way_out_is_opened_again_after_a_lost_connection(server):
    with open_session() as session:
        with pytest.raises(HermesError):
            session.run("kill -KILL -1")
        assert session.run(server.fetch).output == "hello\n"


def test_the_proxys_address_is_not_stored_and_the_hosts_own_does_not_get_in(configure, monkeypatch, server):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:secret@127.0.0.9:1")
    configure(network="allowlist", env_passthrough=["HTTPS_PROXY"])
    with open_session(session_id="named") as session:
        assert session.run("export A=1; echo $HTTPS_PROXY").output.startswith("http://127.0.0.1:")
    configure()
    with open_session(session_id="named") as session:
        assert session.run("echo $A ${HTTPS_PROXY-none} ${no_proxy-none}").output == "1 none none\n"


@pytest.mark.slow
def test_many_connections_are_served_and_leave_nothing_behind(server):
    program = (
        "import sys, urllib.request as u, concurrent.futures as f\n"
        "print(set(f.ThreadPoolExecutor(4).map(lambda _: u.urlopen(sys.argv[1]).read(), range(300))))"
    )
    with open_session() as session:
        session.run(server.fetch)
        descriptors = len(os.listdir("/proc/self/fd"))
        done = session.exec(["python3", "-c", program, server.fetch.split()[-1]])
        assert done.stdout == b"{b'hello'}\n", done.stderr
        wait_until(lambda: len(os.listdir("/proc/self/fd")) <= descriptors)
    wait_until(lambda: not any(thread.name == "hermes-inlet" for thread in threading.enumerate()))


def test_sockets_that_a_program_never_closes_do_not_use_up_the_connections(monkeypatch, server):
    monkeypatch.setattr(inlet, "MAX_CONNECTIONS", 2)
    leak = rf"""exec {{kept}}<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}
        printf 'GET http://{LISTED}:{server.port}/hello HTTP/1.0\r\n\r\n' >&$kept; tail -1 <&$kept"""
    with open_session() as session:
        assert session.run(f"for _ in 1 2 3 4 5; do {leak}; done", timeout=60).output == "hello" * 5


def test_a_program_that_sends_all_before_it_reads_gets_an_early_answer():
    program = "import urllib.request as u; u.urlopen('http://other.test/', bytes(20_000_000))"
    with open_session() as session:
        assert b"HTTP Error 403" in session.exec(["python3", "-c", program]).stderr


def test_a_notice_says_why_an_allowed_host_was_not_reached():
    with open_session() as session, unused_port(LISTED) as port:
        [notice] = session.run(f"{FETCH} https://files.test:{port}").notices
    assert f"allows files.test:{port}, but it could not be reached" in notice


def test_the_hosts_own_loopback_is_reached_in_the_way_that_the_model_is_told(machine, configure):
    with site(machine.root / "own", "127.0.0.1") as own:
        configure(network="allowlist", network_allow=[place := f"127.0.0.1:{own.port}"])
        with open_session() as session:
            prefix = re.search("put `(.*?)` before", session.prompt_hints())[1]
            assert session.run(f"{prefix} {FETCH} http://{place}/hello").output == "hello\n"


@pytest.mark.slow
@pytest.mark.parametrize("modes", [("none", "allowlist"), ("allowlist", "none")])
def test_a_reload_between_none_and_allowlist_takes_effect(configure, server, modes):
    configure(network=modes[0], network_allow=ALLOW)
    with open_session() as session:
        for mode in modes:
            configure(network=mode, network_allow=ALLOW)
            session.reload()
            assert (session.run(server.fetch).output == "hello\n") == (mode == "allowlist")


CALLS = """
from hermes_sdk import Capability, OneShotEnvironment, TerminalEnvironmentProvider

class Calls(OneShotEnvironment):
    def run(self, command, timeout):
        raise AssertionError("nothing may run")

class Provider(TerminalEnvironmentProvider):
    name, capabilities = "calls", {Capability.NO_NETWORK}

    def create_environment(self, **arguments):
        return Calls()

def register(ctx):
    ctx.register_terminal_environment_provider(Provider())
"""


def test_a_backend_without_streams_cannot_serve_an_allowlist(machine):
    directory_plugin(machine, "calls", CALLS)
    with (
        open_session("calls") as session,
        pytest.raises(Unsupported, match="only runs commands to their end"),
    ):
        session.run("true")
