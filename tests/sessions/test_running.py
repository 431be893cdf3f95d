import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import Approval, CommandRefused, ConfigError, InputError, open_session
from tests.support.machine import HERMES, wait_until, write
from tests.support.plugins import BY_REGISTER, directory_plugin, provider_source
from tests.support.processes import running, unique_sleep


def test_one_argument_is_a_script_and_several_are_an_argv(machine):
    assert machine.hermes("run", "echo a; pwd").stdout == f"a\n{machine.work}\n"
    assert (
        machine.hermes("run", "printf", "[%s]", "a; b", "$HOME", "--json").stdout == "[a; b][$HOME][--json]"
    )


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["exit 42"], 42, ""),
        (["--timeout", "0.2", "sleep 30"], 124, "timed out"),
        (["--timeout", "0", "true"], 125, "above 0"),
        (["--backend", "nosuch", "touch ran"], 125, "no backend called"),
        (["--cwd", "nosuch", "touch ran"], 125, "does not exist"),
        (["touch ran; rm -r nosuch"], 126, "--yes"),
    ],
)
def test_run_tells_by_its_exit_code_what_happened(machine, arguments, code, message):
    done = machine.hermes("run", *arguments)
    assert done.returncode == code and message in done.stderr and "Traceback" not in done.stderr
    assert not (machine.work / "ran").exists()


def test_plain_run_is_whole_and_exact_and_json_is_bounded(machine):
    data = bytes(range(256)) * 12_000
    assert machine.hermes("run", "--stdin", "cat", input=data, text=False).stdout == data
    assert machine.hermes("run", "cat", input="unasked").stdout == ""
    result = json.loads(machine.hermes("run", "--json", "yes | head -c 3000000; cd /").stdout)
    assert len(result.pop("output")) < 1_000_100
    expected = {"exit_code": 0, "timed_out": False, "truncated": True, "cwd": "/", "backend": "local"}
    assert result.items() >= expected.items()


def test_run_ends_quietly_when_its_reader_leaves():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*HERMES, "run", "--stdin", "yes"], **pipes) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


def test_threads_share_a_session_and_each_gets_its_own_result():
    with open_session() as session, ThreadPoolExecutor(8) as pool:
        results = pool.map(
            lambda n: session.run(f"total=$((total + 1)); echo $N; (exit {n})", env={"N": str(n)}), range(80)
        )
        assert [(r.output, r.exit_code) for r in results] == [(f"{n}\n", n) for n in range(80)]
        assert session.run("echo $total").output == "80\n"


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_another_thread_can_stop_a_command(how):
    sleep = unique_sleep()
    with open_session() as session, ThreadPoolExecutor() as pool:
        result = pool.submit(session.run, sleep)
        wait_until(lambda: running(sleep))
        queued = threading.Event()
        queued.set()
        assert session.run("echo never", cancel=queued).cancelled
        getattr(session, how)()
        assert result.result().cancelled and not running(sleep)


def test_cancelling_a_task_stops_its_command():
    sleep = unique_sleep()

    async def main(session):
        task = asyncio.create_task(session.arun(sleep))
        await asyncio.to_thread(wait_until, lambda: running(sleep))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await session.arun("echo next", timeout=30)

    with open_session() as session:
        assert asyncio.run(main(session)).output == "next\n" and not running(sleep)


def test_a_callbacks_own_error_is_not_blamed_on_the_backend():
    with open_session() as session, pytest.raises(ZeroDivisionError):
        session.run("echo a", on_output=lambda text: 1 / 0)


def test_a_session_that_nobody_closed_ends_with_the_program():
    sleep = unique_sleep()
    code = f"from hermes_core import open_session; open_session().run('setsid {sleep} &')"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not running(sleep)


def test_init_files_shape_the_shell_and_a_missing_one_is_reported(machine):
    write(machine.user_home / "init", "alias hi='echo hello'\n")
    with open_session(overlay={"terminal.shell_init_files": ["~/missing", "~/init"]}) as session:
        result = session.run("hi")
    assert result.output == "hello\n" and "~/missing" in result.notices[0]


def test_only_a_true_answer_approves_and_a_session_answer_is_remembered():
    answers = iter(["no", Approval.SESSION, False])
    with open_session(approve=lambda request: next(answers)) as session:
        with pytest.raises(CommandRefused):
            session.run("rm -rf nosuch")
        assert [session.run("rm -rf nosuch").exit_code for _ in range(2)] == [0, 0]
        with pytest.raises(CommandRefused):
            session.run("rm -rf other")


def test_the_audit_log_has_a_masked_line_for_each_command_and_refusal(machine):
    write(machine.managed / "config.yaml", "audit: {enabled: true}\napprovals: {deny: ['touch no*']}\n")
    write(machine.home / "config.yaml", "audit: {enabled: false}\n")
    write(machine.home / ".env", "OPENAI_API_KEY=canary-123456\n")
    with open_session(approve=lambda request: True) as session:
        session.run("echo canary-123456; exit 3")
        session.run("rm -rf nosuch")
        session.jobs.start("true")
        with pytest.raises(CommandRefused):
            session.run("touch nothing")
    entries = [json.loads(line) for line in (machine.home / "logs" / "audit.jsonl").read_text().splitlines()]
    assert [(e["command"], e["verdict"], e["exit_code"], e["backend"], e["version"]) for e in entries] == [
        ("echo ********; exit 3", "allowed", 3, "local", 1),
        ("rm -rf nosuch", "approved", 0, "local", 1),
        ("true", "allowed", None, "local", 1),
        ("touch nothing", "refused", None, "local", 1),
    ]
    assert entries[0]["duration"] > 0


def test_no_command_runs_without_the_audit_log_that_was_asked_for():
    with pytest.raises(ConfigError, match="audit log"):
        open_session(overlay={"audit.enabled": True, "audit.path": "/dev/null/log"})


def test_stored_state_and_a_chosen_directory_win_over_init_files(machine):
    write(machine.user_home / "init", "export STAGE=dev LIST=x$LIST; cd /\n")
    overlay = {"terminal.shell_init_files": ["~/init"]}
    with open_session(session_id="s", cwd="/etc", overlay=overlay) as session:
        assert session.run("pwd; cd /usr; STAGE=prod").output == "/etc\n"
    with open_session(session_id="s", overlay=overlay) as session:
        assert session.run("echo $PWD $STAGE $LIST").output == "/usr prod x\n"


def test_a_callback_that_uses_its_own_session_gets_an_error_and_harms_nothing():
    with open_session() as session:
        job = session.jobs.start("sleep 99")
        uses = [lambda _: session.run("true"), lambda _: session.close()]
        for use in uses:
            with pytest.raises(InputError, match="callback"):
                session.run("echo a", on_output=use)
        with pytest.raises(InputError, match="callback"):
            session.run("rm -r nosuch", approve=uses[0])
        seen = []
        session.run("echo a", on_output=lambda _: seen.append(session.jobs.poll(job.id).running))
        assert seen == [True]


@pytest.mark.parametrize("argument", [{"cwd": b"/usr"}, {"max_output": -1}, {"on_output": asyncio.sleep}])
def test_a_wrong_argument_is_an_input_error(argument):
    with open_session() as session, pytest.raises(InputError):
        session.run("true", **argument)


def test_a_bare_plugin_gets_no_stray_input(machine):
    source = provider_source("sub", registration=BY_REGISTER).replace(
        "return StreamEnv", "return Sub() or StreamEnv"
    )
    source += """
import subprocess
class Sub:
    def execute(self, command, **kwargs):
        return {"output": subprocess.getoutput(command), "exit_code": 0}
"""
    directory_plugin(machine, "sub", source)
    done = machine.hermes("run", "--backend", "sub", "wc -c", input="unasked")
    assert done.stdout.strip() == "0"
