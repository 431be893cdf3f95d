"""Real evals with a scripted model."""

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import bash, bash_session, text_editor
from inspect_ai.util import (
    OutputLimitExceededError,
    SandboxEnvironmentSpec,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandbox,
)

from hermes_core.adapters.inspect_ai import HermesConfig, HermesSandboxEnvironment
from tests.frameworks.support import example
from tests.support.engines.engines import DEBIAN
from tests.support.machine import write


def model_that(decide):
    """`decide` gets the tools' answers so far, and gives the next call, or else the final text."""

    def respond(messages, *_):
        step = decide([message for message in messages if message.role == "tool"])
        if isinstance(step, str):
            output = ModelOutput.from_content("scripted", step)
        else:
            output = ModelOutput.for_tool_call("scripted", *step)
        output.usage = ModelUsage()  # counting tokens would fetch a vocabulary
        return output

    return get_model("mockllm/model", custom_outputs=respond, memoize=False)


def evaluate(task, model="none", **options):
    [log] = eval(task, model=model, display="none", log_dir="logs", **options)
    return log


def answers_to(*calls, sandbox="hermes"):
    tools = use_tools(bash(), text_editor())
    model = model_that(lambda answers: calls[len(answers)] if len(answers) < len(calls) else "done")
    log = evaluate(Task([Sample("go")], solver=[tools, generate()], sandbox=sandbox), model)
    assert log.status == "success", log.error.traceback
    return [message for message in log.samples[0].messages if message.role == "tool"]


def output_of(command, sandbox):
    [answer] = answers_to(("bash", {"command": command}), sandbox=sandbox)
    return answer.text.split()


def solved_by(function, sandbox="hermes"):
    @solver
    def call():
        async def solve(state, generate):
            await function()
            return state

        return solve

    return evaluate(Task([Sample("go")], solver=call(), sandbox=sandbox))


def failure_of(sandbox):
    async def never():
        raise AssertionError("The sample ran.")

    log = solved_by(never, sandbox)
    assert log.status == "error" and "SandboxUnavailableError" in log.error.message
    return log.error.message


def test_the_example_in_the_docs_is_solved(on_acmebox, machine):
    write(machine.work / "count.py", example("evals.md", "# count.py"))
    model = model_that(lambda got: got[0].text if got else ("bash", {"command": "wc -l <notes.txt"}))
    assert evaluate("count.py", model).results.scores[0].metrics["accuracy"].value == 1


@pytest.mark.parametrize("backend", ["on_acmebox", "on_docker"])
def test_the_editor_and_the_bash_session_work(request, backend):
    request.getfixturevalue(backend)
    calls = [
        ("text_editor", {"command": "create", "path": "/tmp/a.sh", "file_text": "echo $((N * 2))\n"}),
        ("text_editor", {"command": "str_replace", "path": "/tmp/a.sh", "old_str": "2", "new_str": "1001"}),
        ("bash_session", {"action": "type_submit", "input": "export N=777"}),
        ("bash_session", {"action": "type_submit", "input": "sh /tmp/a.sh"}),
    ]

    def decide(answers):
        if len(answers) < len(calls):
            return calls[len(answers)]
        return "done" if "777777" in answers[-1].text else ("bash_session", {"action": "read"})

    tools = use_tools(text_editor(), bash_session(wait_for_output=2))
    task = Task([Sample("go")], solver=[tools, generate()], sandbox="hermes", message_limit=60)
    log = evaluate(task, model_that(decide))
    assert log.status == "success", log.error.traceback
    assert not [message for message in log.samples[0].messages if getattr(message, "error", None)]
    assert log.samples[0].output.completion == "done"


def test_a_config_chooses_the_sandbox_and_is_kept_in_the_log(on_docker, docker):
    exec(example("evals.md", "HermesConfig(cwd"), names := {})

    async def look():
        assert (await sandbox().exec(["sh", "-c", "echo $PWD $CI"])).stdout == "/tmp 1\n"
        assert docker("inspect", "--format", "{{.HostConfig.Memory}}", docker("ps", "-ql")) == str(1 << 30)

    log = solved_by(look, names["sandbox"])
    assert log.status == "success", log.error.traceback
    assert read_eval_log(log.location).eval.sandbox.config == names["config"]


def test_a_string_is_an_image_or_a_dockerfile(on_docker, machine):
    assert output_of("type -t git || echo none", ("hermes", DEBIAN)) == ["none"]
    write(machine.work / "env/word", "built")
    write(machine.work / "env/Dockerfile", f"FROM {DEBIAN}\nCOPY word /\n")
    assert output_of("cat /word", ("hermes", "env/Dockerfile")) == ["built"]


def test_a_compose_file_beside_the_task_is_obeyed(on_docker, machine):
    write(machine.work / "env/word", "built")
    write(machine.work / "env/recipe", f"FROM {DEBIAN}\nCOPY word /srv\n")
    compose = """
        services:
          default:
            build: {context: env, dockerfile: recipe}
            command: tail -f /dev/null
            init: true
            working_dir: /srv
            environment: [COLOUR=red]
            mem_limit: 0.5gb
            network_mode: none
    """
    write(machine.work / "compose.yaml", compose)
    memory = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null"
    command = f"cat word; echo '' $COLOUR; ls /sys/class/net; {memory}"
    assert output_of(command, "hermes") == ["built", "red", "lo", str(1 << 29)]


@pytest.mark.parametrize(
    ("services", "named"),
    [
        ("{a: {image: x}, b: {image: y}}", "2 services"),
        ("{a: {image: x, volumes: ['./d:/d'], user: dev}}", "`user`, `volumes`"),
        ("{a: {image: x, command: nginx}}", "`command`"),
        ("{a: {image: x, network_mode: host}}", "`network_mode`"),
        ("{a: {image: '${SAMPLE_METADATA_IMAGE}'}}", "variables"),
        ("{a: {image: x, environment: [TOKEN]}}", "from the host"),
    ],
)
def test_what_a_compose_file_asks_in_vain_is_refused_by_name(on_acmebox, machine, services, named):
    write(machine.work / "compose.yaml", f"services: {services}")
    assert named in failure_of("hermes")


def test_nothing_falls_back_to_the_host_or_gets_round_a_pin(on_acmebox):
    local = SandboxEnvironmentSpec("hermes", HermesConfig(backend="local"))
    assert "cannot give a session a fresh sandbox" in failure_of(local)
    assert "no images" in failure_of(("hermes", DEBIAN))
    on_acmebox.pin(backend="acmebox")
    assert "administrator" in failure_of(SandboxEnvironmentSpec("hermes", HermesConfig(backend="docker")))


def test_a_denied_or_malformed_command_is_a_failed_tool_call_and_the_sample_goes_on(on_acmebox, machine):
    write(machine.managed / "config.yaml", "approvals: {deny: ['*forbidden*']}")
    commands = "touch forbidden", "touch a\0b", "touch other; ls"
    denied, malformed, listing = answers_to(*(("bash", {"command": each}) for each in commands))
    assert "NUL" in malformed.error.message
    assert denied.error.type == "permission" and "denied" in denied.error.message
    assert listing.text.split() == ["other"]


def test_limits_users_and_a_lost_sandbox_are_errors_and_no_exit_codes(on_docker, docker, monkeypatch):
    monkeypatch.setenv("INSPECT_SANDBOX_MAX_EXEC_OUTPUT_SIZE", "5000")
    on_docker.set(timeout=0.001)

    async def provoke():
        assert (await sandbox().exec(["sleep", "0.1"])).success
        assert (await sandbox().exec(["no-such-program"])).returncode == 127
        with pytest.raises(SandboxTimeoutError):
            await sandbox().exec(["sleep", "1000"], timeout=1)
        with pytest.raises(OutputLimitExceededError):
            await sandbox().exec(["seq", "10000"])
        with pytest.raises(SandboxUserUnsupportedError):
            await sandbox().read_file("/etc/passwd", user="stranger")
        with pytest.raises(FileNotFoundError):
            await sandbox().exec(["true"], cwd="/nowhere")
        docker("rm", "--force", docker("ps", "-ql"))
        for _ in range(2):
            with pytest.raises(SandboxUnavailableError):
                await sandbox().exec(["true"])

    log = solved_by(provoke)
    assert log.status == "success", log.error.traceback


async def test_a_pinned_timeout_applies_where_the_eval_sets_none(on_acmebox):
    on_acmebox.pin(timeout=1)
    environments = await HermesSandboxEnvironment.sample_init("task", None, {})
    with pytest.raises(SandboxTimeoutError):
        await environments["default"].exec(["sleep", "1000"])
    await HermesSandboxEnvironment.sample_cleanup("task", None, environments, False)
    assert on_acmebox.sandboxes() == {}
