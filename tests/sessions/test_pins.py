"""An open session follows the administrator's pins by itself."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import BackendError, CommandRefused, ConfigError, PluginError, open_session
from tests.support.machine import wait_until, write
from tests.support.processes import alive
from tests.support.recording import Box


@pytest.fixture
def box(machine):
    return Box(machine, skip_container_guards=False)


@pytest.fixture
def pin(machine):
    def pin(text, name="config.yaml"):
        write(machine.managed / name, text)
        time.sleep(0.3)

    return pin


def start_job(session):
    job = session.jobs.start("echo $BASHPID; exec sleep 60")
    wait_until(lambda: session.jobs.read(job.id).text)
    return job, int(session.jobs.read(job.id).text)


@pytest.mark.parametrize("file", [("terminal: {backend: box}",), ("TERMINAL_ENV=box", ".env")])
@pytest.mark.parametrize("call", ["run", "exec"])
def test_the_next_call_runs_on_a_newly_pinned_backend_and_says_so(box, pin, file, call):
    with open_session("local") as session:
        session.run("true")
        pin(*file)
        result = getattr(session, call)("touch here")
        assert result.backend == "box" and "administrator" in result.notices[0]
        assert (box.disks()[0] / "here").exists()


def test_what_runs_on_the_old_backend_ends_without_any_call(box, pin, machine):
    with open_session("local") as session, ThreadPoolExecutor() as pool:
        job, pid = start_job(session)
        running = pool.submit(session.run, "touch began; sleep 60")
        wait_until((machine.work / "began").exists)
        pin("terminal: {backend: box}")
        wait_until(lambda: not alive(pid))
        assert running.result().cancelled and "administrator" in running.result().notices[0]
        assert not session.jobs.poll(job.id).running and not box.events("create")


def test_a_session_that_has_run_nothing_shows_the_new_backend(box, pin, machine):
    write(machine.home / "profiles" / "work" / "config.yaml", "plugins: {enabled: []}")
    with open_session(profile="work") as session:
        pin("terminal: {backend: ssh, ssh_host: box.invalid}")
        assert session.backend == "ssh" and session.cwd != str(machine.work)


def test_a_command_that_waited_for_approval_is_judged_again(box, pin, machine):
    asked = []

    def approve(request):
        asked.append(request.backend)
        pin("terminal: {backend: box}")
        return True

    with open_session("local", approve=approve) as session:
        assert session.run("rm -rf nosuch; touch here").backend == "box"
    assert asked == ["local", "box"] and not (machine.work / "here").exists()


def test_a_new_deny_rule_holds_and_keeps_the_sandbox(box, pin):
    with open_session() as session:
        _, pid = start_job(session)
        pin("approvals: {deny: ['touch *']}")
        with pytest.raises(CommandRefused):
            session.run("touch a")
        assert session.run("true").notices == [] and alive(pid)


def test_a_pinned_setting_ends_the_jobs_and_lets_the_command_finish(box, pin):
    with open_session() as session, ThreadPoolExecutor() as pool:
        _, pid = start_job(session)
        running = pool.submit(session.run, "touch began; until [ -e go ]; do sleep 0.02; done")
        wait_until((box.disks()[0] / "began").exists)
        pin("terminal: {container_persistent: false}")
        wait_until(lambda: not alive(pid))
        (box.disks()[0] / "go").touch()
        assert running.result().exit_code == 0
        wait_until(lambda: box.events("cleanup"))


def test_lifting_a_pin_does_not_move_a_session_to_the_host(box, pin, machine):
    assert machine.hermes("config", "set", "terminal.backend", "local").returncode == 0
    pin("terminal: {backend: box}")
    with open_session() as session:
        _, pid = start_job(session)
        pin("")
        assert session.run("true").backend == "box" and alive(pid)
        session.reload()
        assert session.run("true").backend == "local"


@pytest.mark.parametrize(
    ("pins", "error"),
    [("terminal: {backend: missing}", PluginError), ("terminal: {allowed_backends: [ssh]}", ConfigError)],
)
def test_pins_that_cannot_be_obeyed_refuse_every_call_until_they_can(box, pin, machine, pins, error):
    with open_session("local") as session:
        _, pid = start_job(session)
        pin(pins)
        for call in (session.run, session.exec, session.jobs.start, session.read_file):
            with pytest.raises(error):
                call("touch here")
        wait_until(lambda: not alive(pid))
        pin("terminal: {backend: box}")
        assert session.run("true").backend == "box" and not (machine.work / "here").exists()


def test_a_withdrawn_pin_that_could_not_be_obeyed_leaves_a_working_session(pin):
    with open_session() as session:
        _, pid = start_job(session)
        pin("terminal: {backend: missing}")
        wait_until(lambda: not alive(pid))
        pin("")
        _, pid = start_job(session)
        time.sleep(0.6)
        assert alive(pid)


def test_a_broken_file_of_the_users_does_not_keep_the_old_pins(box, pin, machine):
    with open_session("local") as session:
        write(machine.home / "config.yaml", "terminal: [")
        pin("terminal: {backend: box}")
        assert session.run("touch here").backend == "box"
    assert not (machine.work / "here").exists()


def test_a_pin_that_comes_while_the_sandbox_is_created_holds(box, machine):
    init = write(
        machine.root / "init", f"echo 'terminal: {{backend: box}}' >{machine.managed}/config.yaml; sleep 0.4"
    )
    session = open_session("local", overlay={"terminal.shell_init_files": [str(init)]})
    with session, pytest.raises(BackendError, match="nothing ran"):
        session.run("touch here")
    assert not (machine.work / "here").exists()
