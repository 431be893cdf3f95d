"""The singularity backend on real Apptainer."""

import os
from contextlib import ExitStack
from dataclasses import replace

import pytest

from hermes_core.backends.singularity import SingularityProvider
from hermes_sdk import ConfigError, Unsupported
from hermes_sdk.testing import ProviderConformance
from tests.support.engines import scenarios
from tests.support.engines.engines import Apptainer
from tests.support.engines.registry import NEEDS_LOGIN, PULLABLE, stalled_image
from tests.support.engines.requirements import CACHE
from tests.support.engines.use import User, marks, running, scope_for, wait_for_client_to_end
from tests.support.machine import write
from tests.support.network import LISTED, site

pytestmark = marks(Apptainer)
NO_LIMITS = {"container_cpu": 0, "container_memory": 0, "container_disk": 0}


@pytest.fixture(scope="module")
def apptainer():
    with running(Apptainer) as engine:
        yield engine


@pytest.fixture
def user(apptainer, machine, monkeypatch):
    return User(machine, monkeypatch, apptainer.settings | NO_LIMITS, apptainer.environ)


@pytest.fixture(scope="class")
def provider(apptainer, tmp_path_factory):
    return SingularityProvider().bind(scope_for(apptainer, tmp_path_factory.mktemp("kit")))


class TestApptainer(ProviderConformance):
    level = "full"
    create_arguments = {"container_config": NO_LIMITS}


def test_no_host_variable_or_directory_gets_in(user, machine, monkeypatch):
    private = [write(machine.user_home / "private", ""), write(machine.work / "private", "")]
    for name in ("PLAIN", "APPTAINERENV_A", "SINGULARITYENV_B"):
        monkeypatch.setenv(name, "canary")
    monkeypatch.setenv("APPTAINER_BIND", str(machine.root))
    output = user.run(
        f"env; cat /proc/*/environ; ls {private[0]} {private[1]} ~/private 2>/dev/null; echo $HOME"
    )
    assert "canary" not in output
    assert "private" not in output
    assert output.endswith("/home/hermes\n")


def test_the_overlay_and_the_home_outlive_the_process(user, machine):
    user.set(container_persistent=True)
    assert machine.hermes("run", "--yes", "echo 1 > /opt/made; echo 2 > ~/made").returncode == 0
    assert list(user.sandboxes().values()) == ["stopped"]
    assert machine.hermes("run", "cat /opt/made ~/made").stdout == "1\n2\n"


def test_a_sandbox_that_is_not_kept_leaves_nothing(user, apptainer, machine):
    user.set(sandbox_dir="~/scratch space")
    with user.session() as session:
        session.run("mkdir -p ~/a/b; touch ~/a/b/made; chmod a-w ~/a/b")
        assert len(list(machine.user_home.glob("scratch space/**/made"))) == 1
    assert list(machine.user_home.glob("scratch space/*/sandboxes/*")) == []
    assert "hermes" not in apptainer("instance", "list")


def test_an_overlay_is_never_put_on_another_image(user, apptainer, machine):
    user.set(container_persistent=True)
    user.run("true")
    apptainer("build", "--sandbox", machine.work / "tree", CACHE / "busybox")
    user.set(singularity_image="tree")
    assert "no longer matches the settings: terminal.singularity_image was " in user.failure()
    [task_id] = user.sandboxes()
    user.provider().remove_sandbox(task_id)
    assert user.run("echo directory") == "directory\n"


def test_an_instance_stopped_from_outside_comes_back_with_its_state(user, apptainer):
    with user.session() as session:
        session.run("cd /opt; touch made; A=1")
        apptainer("instance", "stop", "--all")
        wait_for_client_to_end()
        assert session.run("echo $PWD $A mad*").output == "/opt 1 made\n"


def test_a_limit_is_enforced_or_reported(user):
    user.set(container_memory=64, container_disk=100)
    killed = user.run("head -c 200m /dev/zero | tail >/dev/null; echo $?").endswith("137\n")
    reported = [text.partition(" is not enforced")[0] for text in user.told if "is not enforced" in text]
    assert reported == [
        *([] if killed else ["terminal.container_memory (64)"]),
        "terminal.container_disk (100)",
    ]


@pytest.mark.parametrize(("uid", "skipped"), [(0, False), (1000, True)])
def test_approvals_stay_on_for_root(monkeypatch, uid, skipped):
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    assert SingularityProvider().skip_container_guards is skipped


def test_an_address_is_pulled_once_with_progress(user, machine):
    user.set(singularity_image=f"docker://{PULLABLE}")
    assert "is pulled on first use" in machine.hermes("doctor", "--json").stdout
    assert user.run("readlink /bin/sh") == "busybox\n"
    assert any(text.startswith(f"Pulling docker://{PULLABLE}: ") for text in user.told)
    user.told.clear()
    user.run("true")
    assert user.told == []


@pytest.mark.parametrize(
    ("image", "remedy"),
    [
        ("missing.sif", "Set terminal.singularity_image"),
        (f"docker://{NEEDS_LOGIN}", "apptainer registry login"),
    ],
)
def test_a_missing_image_gives_the_remedy(user, image, remedy):
    user.set(singularity_image=image)
    assert remedy in user.failure()


def test_nothing_waits_for_the_foreground_command(user):
    with user.session() as session:
        scenarios.nothing_waits_for_the_foreground(session)


def test_only_a_setting_that_it_uses_replaces_the_sandbox(user):
    with user.session() as session:
        scenarios.only_a_used_setting_replaces_the_sandbox(session, user.set, container_memory=256)


def test_a_cancel_ends_a_pull(user, apptainer):
    with stalled_image(apptainer.directory) as (image, is_being_pulled):
        user.set(singularity_image=f"docker://{image}")
        with user.session() as session:
            scenarios.a_cancel_ends_the_creation(session, is_being_pulled)
    assert user.sandboxes() == {}


def test_another_user_is_refused(user):
    with user.session() as session, pytest.raises(Unsupported, match="cannot switch users"):
        session.exec("true", user="nobody")


def test_an_offline_instance_cannot_reach_the_host_and_an_online_one_is_not_joined(provider):
    offline = provider.bind(replace(provider.scope, terminal={**provider.scope.terminal, "network": "none"}))
    arguments = {"cwd": "~", "timeout": 60, "container_config": NO_LIMITS}
    # The engine has a network namespace of its own, where the kit cannot listen. Its registry is in there.
    connect = f"bash -c ': </dev/tcp/{PULLABLE.partition('/')[0].replace(':', '/')}'"
    with ExitStack() as stack:
        boxes = []
        for owner, task_id in ((provider, "online"), (offline, "offline")):
            boxes.append(owner.create_environment(task_id=task_id, **arguments))
            stack.callback(boxes[-1].cleanup)
        results = [box.execute(connect) for box in boxes]
        assert [result["exit_code"] for result in results] == [0, 1], results
        with pytest.raises(ConfigError, match=r"terminal\.network"):
            offline.create_environment(task_id="online", **arguments)


def test_an_allowlist_is_reached_through_the_proxy(user, tmp_path):
    user.set(network="allowlist", network_allow=[LISTED])
    with site(tmp_path / "site") as server:
        request = f"GET http://{LISTED}:{server.port}/hello HTTP/1.0\\r\\n\\r\\n"
        proxy = "port=${http_proxy##*:}; exec 3<>/dev/tcp/127.0.0.1/${port%/}"
        assert user.run(f"{proxy}; printf '{request}' >&3; cat <&3").endswith("hello")
