"""The settings, and the decision. No connection is made."""

from ipaddress import ip_address

import pytest

from hermes_core import ConfigError, Unsupported, open_session
from hermes_core.config import Launch, resolve
from hermes_core.config.hosts import Place
from hermes_core.policy.network import NetworkRule
from tests.support.machine import write
from tests.support.recording import Box


@pytest.mark.parametrize(
    ("entry", "reached", "refused"),
    [
        ("example.org", "example.org:443 EXAMPLE.org.:80", "a.example.org:443 example.org.evil.test:443"),
        ("*.example.org", "a.example.org:443 a.b.example.org:22", "example.org:443 badexample.org:443"),
        ("example.org:443", "example.org:443", "example.org:80"),
        ("*.example.org:80", "a.example.org:80", "a.example.org:8080"),
        ("Bücher.example", "xn--bcher-kva.example:443", "bucher.example:443"),
        ("10.1.2.3", "10.1.2.3:1 [::ffff:10.1.2.3]:1", "10.1.2.4:1"),
        ("fd00::1", "[fd00:0::1]:80", "[fd00::2]:80"),
        ("[fd00::1]:80", "[fd00::1]:80", "[fd00::1]:81"),
    ],
)
def test_an_entry_covers_what_it_says_and_deny_wins(entry, reached, refused):
    allowing, denying = NetworkRule.parse([entry], []), NetworkRule.parse([entry], [entry])
    for place in map(Place.parse, reached.split()):
        assert (allowing.against(place), denying.against(place)) == (None, "it is in terminal.network_deny")
    for place in map(Place.parse, refused.split()):
        assert allowing.against(place) == "it is not in terminal.network_allow"


NOT_PUBLIC = """127.0.0.1 127.8.8.8 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1
64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1::"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_needs_an_entry_of_its_own(address):
    assert "not public" in NetworkRule.parse(["*.example.org"], []).against_address(ip_address(address), 80)
    assert NetworkRule.parse([address], []).against_address(ip_address(address), 80) is None


@pytest.mark.parametrize("address", ["1.2.3.4", "2600::1", "64:ff9b::102:304"])
def test_a_public_address_passes_unless_it_is_denied(address):
    assert NetworkRule.parse([], []).against_address(ip_address(address), 443) is None
    assert "network_deny" in NetworkRule.parse([], [address]).against_address(ip_address(address), 443)


MALFORMED = "https://example.org example.org/path * *example.org a.*.org a..org example.org:0 a:65536 a:http"


@pytest.mark.parametrize("key", ["network_allow", "network_deny"])
@pytest.mark.parametrize(
    "entry", [*MALFORMED.split(), "10.0.0.0/8", "127.1", "0x7f000001", "*.1.2.3.4", "a b", "straße.test"]
)
def test_a_malformed_entry_is_named(machine, key, entry):
    write(machine.home / "config.yaml", f"terminal:\n  {key}: [{'long.example.org, ' * 9}'{entry}']")
    with pytest.raises(ConfigError, match=key) as error:
        resolve(Launch.capture())
    assert error.value.message.endswith(f"not {entry!r}.")


def test_deny_lists_add_up_and_a_pinned_allow_list_is_not_widened(machine):
    write(machine.managed / "config.yaml", "terminal: {network_allow: [a.test], network_deny: [b.test]}")
    write(machine.managed / ".env", "TERMINAL_NETWORK_DENY=c.test")
    write(machine.home / "config.yaml", "terminal: {network_allow: [a.test, x.test], network_deny: [d.test]}")
    scope = resolve(Launch.capture())
    assert scope.get("terminal.network_allow") == ["a.test"]
    assert scope.get("terminal.network_deny") == ["b.test", "c.test", "d.test"]
    with pytest.raises(ConfigError, match="managed by your administrator"):
        open_session(settings={"terminal.network_allow": ["x.test"]})


@pytest.mark.parametrize("slip", ["network: alowlist", "network_allow: [a/b]", "network_deny: ['*']"])
def test_a_slip_in_a_pinned_rule_stops_commands_and_opens_nothing(machine, slip):
    write(machine.managed / "config.yaml", f"terminal: {{{slip}}}")
    done = machine.hermes("run", "touch ran")
    assert done.returncode == 125 and "without the network rule" in done.stderr
    assert not (machine.work / "ran").exists()


@pytest.mark.parametrize("mode", ["none", "allowlist"])
@pytest.mark.parametrize("backend", ["local", "box"])
def test_a_backend_that_has_not_declared_it_runs_nothing(machine, backend, mode):
    box = Box(machine, f"network: {mode}")
    with pytest.raises(Unsupported, match=f"the {backend} backend has not declared"):
        open_session(backend)
    assert box.events("create") == []


def test_doctor_agrees_with_a_refusal_and_names_what_can_undo_a_pin(machine):
    write(machine.managed / "config.yaml", "terminal: {network: allowlist}")
    doctor = machine.hermes("doctor")
    said = " ".join(doctor.stdout.split())
    assert doctor.returncode == 1 and "has not declared" in said
    assert "a user can undo it with terminal.network_allow" in said


def test_lists_without_the_mode_are_reported(machine):
    write(machine.home / "config.yaml", "terminal: {network_deny: [a.test]}")
    assert "terminal.network_deny will have no effect" in machine.hermes("run", "true").stderr
