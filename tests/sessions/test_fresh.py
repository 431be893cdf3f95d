"""A sandbox per task: `fresh`, `image` and `settings`."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from hermes_core import (
    BackendError,
    ConfigError,
    InputError,
    SandboxGone,
    Unsupported,
    open_async_session,
    open_session,
    prune_sandboxes,
)
from hermes_core.config import PinnedError
from tests.support.machine import wait_until, write
from tests.support.processes import parent_of, processes_with
from tests.support.recording import Box


def make_box(machine, terminal="", *, images=True):
    box = Box(machine, terminal, session_isolated_when_nonpersistent=True)
    if images:
        with (machine.home / "plugins" / "box" / "plugin.yaml").open("a") as manifest:
            manifest.write("\nconfig_schema: {image: {type: str, default: stock}}\n")
    return box


def configure(machine, terminal):
    write(machine.home / "config.yaml", f"terminal: {{{terminal}}}\nplugins: {{enabled: [box]}}")


def edit_plugin(machine, after, line):
    source = machine.home / "plugins" / "box" / "__init__.py"
    source.write_text(source.read_text().replace(after, f"{after}\n        {line}"))


@pytest.fixture
def box(machine):
    return make_box(machine)


@pytest.fixture
def pin(machine):
    def pin(text):
        write(machine.managed / "config.yaml", text)
        time.sleep(0.3)  # an open session looks four times a second

    return pin


def test_fresh_sessions_share_no_files_even_under_one_id_and_leave_nothing(box):
    with open_session() as shared:
        shared.run("touch of-the-profile")
    with open_session(session_id="a", fresh=True) as one, open_session(session_id="a", fresh=True) as two:
        assert one.fresh and not shared.fresh and one.scope.get("terminal.container_persistent") is False
        assert one.exec("touch mine; ls").stdout == b"mine\n"
        assert two.exec("ls").stdout == b""
    assert [[file.name for file in disk.iterdir()] for disk in box.disks()] == [["of-the-profile"]]


def test_a_fresh_sandbox_is_not_reaped(machine):
    box = make_box(machine, "lifetime_seconds: 0.05")
    with open_session(fresh=True) as fresh, open_session() as shared:
        fresh.run("touch work")
        for reaped in (1, 2):
            shared.run("true")
            wait_until(lambda reaped=reaped: len(box.events("cleanup")) >= reaped)
        result = fresh.run("ls")
        assert (result.output, result.notices) == ("work\n", [])


def test_prune_finds_a_fresh_sandbox_after_kill_9(box, machine):
    crash = "import os, hermes_core as h; s = h.open_session(fresh=True); s.run(':'); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", crash]).returncode == -9
    [left] = box.disks()
    with open_session(fresh=True) as session:
        session.run("touch work")
        assert machine.hermes("sandboxes", "prune").stdout == f"Removed {left.name} (box).\n"
        assert session.run("ls").output == "work\n" and not left.exists()


def test_prune_looks_where_the_settings_of_the_crashed_session_pointed(box, machine):
    edit_plugin(
        machine, "def remove_sandbox(self, task_id):", "record('remove', image=self.scope.settings['image'])"
    )
    crash = (
        "import os, hermes_core as h; "
        "s = h.open_session(fresh=True, image='far'); "
        "s.run(':'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", crash])
    [left] = box.disks()
    assert prune_sandboxes() == [left.name] and not box.disks()
    assert box.events("remove") == [{"event": "remove", "image": "far"}]


@pytest.mark.parametrize("own", [{"fresh": True}, {"settings": {"terminal.container_persistent": False}}])
def test_a_creation_that_fails_halfway_leaves_no_sandbox_of_the_sessions_own(box, machine, own):
    edit_plugin(machine, "exist_ok=True)", "raise RuntimeError('halfway')")
    with open_session(**own) as session, pytest.raises(BackendError, match="halfway"):
        session.run("true")
    assert not box.disks() and prune_sandboxes() == []


@pytest.mark.parametrize("backend", ["local", "ssh", "box"])
@pytest.mark.parametrize("choice", [{"fresh": True}, {"image": "debian"}])
def test_a_backend_that_cannot_promise_it_refuses(machine, backend, choice):
    box = Box(machine, "ssh_host: box.invalid")
    with pytest.raises(Unsupported, match=f"The {backend} backend"):
        open_session(backend, **choice)
    assert not box.events("create")


@pytest.mark.parametrize(("backend", "key"), [("box", "docker_network"), ("local", "container_persistent")])
def test_a_setting_that_the_backend_would_ignore_is_refused(box, backend, key):
    with pytest.raises(Unsupported, match=f"does not use terminal.{key}"):
        open_session(backend, settings={f"terminal.{key}": False})


def test_a_faulty_flag_is_no_promise(machine):
    Box(machine, session_isolated_when_nonpersistent="yes")
    with pytest.raises(Unsupported):
        open_session(fresh=True)


def test_a_lost_fresh_sandbox_is_never_replaced(box):
    with open_session(fresh=True) as session:
        supervisor = parent_of(int(session.run("echo $PPID").output))
        shutil.rmtree(disk := box.disks()[0])
        os.kill(parent_of(supervisor), signal.SIGKILL)
        wait_until(lambda: not processes_with("environ", f"HOME={disk} "))
        for call in (session.run, session.exec, session.read_file, session.jobs.start):
            with pytest.raises(SandboxGone, match="fresh sandbox is gone"):
                call("true")
    assert len(box.events("create")) == 1


def test_choices_beat_the_profile_and_survive_a_reload(machine):
    box = make_box(machine, "box_image: configured, container_memory: 64")
    settings = {"terminal": {"container_memory": 128}}
    with open_session(fresh=True, image="chosen", settings=settings) as session:
        settings["terminal"]["container_memory"] = 1
        session.run("touch work")
        configure(machine, "backend: box, box_image: other, timeout: 7")
        session.reload()
        assert session.run("ls").output == "work\n"
        shown = session.scope.get("terminal")
        assert (shown["box_image"], shown["container_memory"], shown["timeout"]) == ("chosen", 128, 7)
    [made] = box.events("create")
    assert (made["image"], made["container_config"]["container_memory"]) == ("chosen", 128)


def test_an_image_has_a_kept_sandbox_of_its_own(box):
    for image in (None, "a", "b", "a"):
        with open_session(image=image) as session:
            seen = session.run(f"ls; touch {image}").output
    assert seen == "a\n" and len(box.disks()) == 3


@pytest.mark.parametrize("change", ["backend: box, container_memory: 64", "backend: local"])
def test_a_reload_never_costs_a_fresh_sandbox_its_files(box, machine, change):
    with open_session(fresh=True) as session:
        session.run("touch work")
        configure(machine, change)
        with pytest.raises((ConfigError, Unsupported)):
            session.reload()
        assert (session.run("ls").output, session.backend) == ("work\n", "box")


AGAINST = [
    ("terminal: {container_persistent: true}", {"fresh": True}),
    ("terminal: {box_image: approved}", {"image": "mine"}),
    ("plugins: {entries: {box: {settings: {image: approved}}}}", {"image": "mine"}),
    ("plugins: {entries: {box: {config: {image: approved}}}}", {"image": "mine"}),
]


@pytest.mark.parametrize(
    ("pinned", "choice"),
    [
        *AGAINST,
        (AGAINST[2][0], {"settings": {"terminal.box_image": "mine"}}),
        ("terminal: {backend: box}", {"settings": {"terminal.backend": "local"}}),
        ("terminal: {docker_env: {A: b}}", {"settings": {"terminal": {"docker_env": {"A": "c"}}}}),
        ("terminal: {vercel_image: a}", {"settings": {"terminal.vercel_sandbox_image": "b"}}),
        ("terminal: {vercel_image: a}", {"backend": "vercel_sandbox", "image": "b"}),
    ],
)
def test_a_pin_refuses_a_choice(box, machine, pinned, choice):
    write(machine.managed / "config.yaml", pinned)
    with pytest.raises(PinnedError, match="managed by your administrator"):
        open_session(**choice)


def test_a_choice_that_agrees_with_the_pin_is_fine(box, machine):
    write(
        machine.managed / "config.yaml", "terminal: {box_image: a, timeout: 9, container_persistent: false}"
    )
    with open_session(fresh=True, image="a", settings={"terminal.timeout": 9}) as session:
        assert session.scope.leaf("terminal.box_image").pinned


@pytest.mark.parametrize(("pinned", "choice"), AGAINST[:3])
def test_a_new_pin_ends_a_sandbox_that_was_chosen_against_it(box, pin, pinned, choice):
    with open_session(**choice) as session:
        session.run("true")
        pin(pinned)
        wait_until(lambda: box.events("cleanup"))
        with pytest.raises(PinnedError):
            session.run("true")
    assert len(box.events("create")) == 1


def test_a_new_pin_beats_one_setting_and_leaves_the_others(box, pin):
    told, settings = [], {"terminal.timeout": 5, "terminal.max_output_bytes": 99}
    with open_session(fresh=True, settings=settings, notify=told.append) as session:
        session.run("touch work")
        pin("terminal: {timeout: 60}")
        assert session.run("ls").output == "work\n"
        assert [session.scope.get(key) for key in settings] == [60, 99]
        assert "Cannot set 'terminal.timeout'" in told[0]


def test_a_new_pin_that_needs_another_sandbox_ends_a_fresh_session_aloud(box, pin):
    with open_session(fresh=True, settings={"terminal.container_memory": 9000}) as session:
        session.run("true")
        pin("terminal: {container_memory: 64}")
        with pytest.raises(SandboxGone, match="The settings rule it out"):
            session.run("true")
    assert len(box.events("create")) == 1 and not box.disks()


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        ({"settings": {"terminal.timout": 5}}, "Did you mean terminal.timeout"),
        ({"settings": {"terminal.nothing_like_it": 5}}, "is not a setting"),
        ({"settings": {"container_memory": 5}}, "is not a setting"),
        ({"settings": {"terminal.timeout": "soon"}}, "must be a number"),
        ({"settings": {"terminal": {"timeout": None}}}, "terminal.timeout has no value"),
        ({"settings": ["terminal.timeout"]}, "must be a mapping"),
        ({"settings": {"terminal.backend": "local"}, "backend": "box"}, "contradict each other"),
        ({"settings": {"terminal.container_persistent": True}, "fresh": True}, "contradict each other"),
        ({"settings": {"terminal.box_image": "a"}, "image": "b"}, "contradict each other"),
        ({"image": " "}, "not the name of an image"),
        ({"fresh": "no"}, "True or False"),
    ],
)
def test_a_choice_that_would_have_no_effect_is_an_error(box, choice, said):
    with pytest.raises((ConfigError, InputError), match=said):
        open_session(**choice)


def test_a_fresh_session_hears_of_mounts_that_others_share(machine):
    told, settings = [], {"terminal.docker_volumes": ["data:/data"]}
    open_session("docker", fresh=True, settings=settings, notify=told.append).close()
    assert told == ["The sandbox is fresh, but other sessions see what is mounted: terminal.docker_volumes."]


def test_the_async_session_takes_the_same_choices(box):
    async def work():
        async with open_async_session(fresh=True, image="a", settings={"terminal.timeout": 7}) as session:
            await session.run("true")
            return session.fresh

    assert asyncio.run(work()) and not box.disks()
    assert [(made["image"], made["timeout"]) for made in box.events("create")] == [("a", 7)]
