"""`harbor run` on a task of our own."""

import json
from pathlib import Path

import pytest

from tests.frameworks.support import example, run_script
from tests.support.engines.engines import APP, DEBIAN
from tests.support.machine import write

COMMAND = example("evals.md", "harbor run").strip()
ALLOWLIST = 'network_mode = "allowlist"\nallowed_hosts = ["localhost"]'
# The proxy refuses both, and says why: a listed name only for its private address.
ONLY_LOCALHOST_IS_LISTED = (
    "ask() (exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; "
    'printf "CONNECT $1:1 HTTP/1.1\\r\\nHost: $1\\r\\n\\r\\n" >&3; '
    'cat <&3) && ask localhost | grep -q "not public" && ask other.invalid | grep -q "it is not in"'
)


def make_task(name="greeting", *, dockerfile="", environment="", solution="", check="true"):
    """The solution must greet in the working directory, and leave a process running for the verifier."""
    task = Path(name)
    write(task / "instruction.md", "Greet the name in name.txt, in greeting.txt.")
    write(task / "task.toml", f"[environment]\n{environment}\n")
    write(task / "environment/name.txt", "world")
    if "docker_image" not in environment:
        write(task / "environment/Dockerfile", f"FROM {DEBIAN}\nWORKDIR /app\nCOPY name.txt .\n{dockerfile}")
    greet = 'echo "hello $(cat name.txt)" >greeting.txt; sleep 1000 >/dev/null 2>&1 & echo $! >/tmp/pid'
    write(task / "solution/solve.sh", f"#!/bin/bash\n{greet}\n{solution}\n")
    right = f'[ "$(cat greeting.txt)" = "hello world" ] && kill -0 "$(cat /tmp/pid)" && {check}'
    write(
        task / "tests/test.sh",
        f"#!/bin/bash\n{{ {right} && echo 1 || echo 0; }} >/logs/verifier/reward.txt\n",
    )
    return task


def trials(command=COMMAND):
    """The reward of each task, or else its error."""
    run_script(command)
    outcomes = {}
    for path in Path("jobs").glob("*/*/result.json"):
        result = json.loads(path.read_text())
        error = result["exception_info"]
        outcomes[result["task_name"]] = (
            f"{error['exception_type']}: {error['exception_message']}"
            if error
            else result["verifier_result"]["rewards"]["reward"]
        )
    return outcomes


def all_tasks(*options):
    """Harbor takes seconds to start, so one run has several tasks."""
    return trials(" ".join([COMMAND.replace("greeting", "tasks"), *options]))


@pytest.mark.parametrize(("agent", "reward"), [("oracle", 1.0), ("nop", 0.0)])
def test_the_solution_scores_and_doing_nothing_does_not(on_docker, agent, reward):
    make_task()
    assert trials(COMMAND.replace("oracle", agent)) == {"greeting": reward}


def test_what_a_task_asks_for_is_obeyed_or_fails_its_trial(on_docker):
    memory = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes"
    make_task(
        "tasks/image",
        environment=f'docker_image = "{DEBIAN}"\nworkdir = "/new"',
        check="[ $PWD = /new -a ! -e /usr/bin/git ]",
    )
    make_task("tasks/memory", environment="memory_mb = 256", check=f'[ "$({memory})" = {256 << 20} ]')
    make_task(
        "tasks/offline", environment='network_mode = "no-network"', check="[ ! -e /sys/class/net/eth0 ]"
    )
    make_task("tasks/variable", environment='env = {COLOUR = "red"}', check='[ "$COLOUR" = red ]')
    make_task(
        "tasks/user",
        dockerfile="RUN useradd dev && chown dev /app\nUSER dev",
        check='[ "$(stat -c %U greeting.txt)" = dev ]',
    )
    make_task("tasks/listed", environment=ALLOWLIST, check=ONLY_LOCALHOST_IS_LISTED)
    make_task("tasks/broken", dockerfile="RUN echo no-$((6 * 7)) && false")
    outcomes = all_tasks()
    broken = outcomes.pop("broken")
    assert broken.startswith("SandboxBuildFailedError") and "no-42" in broken
    assert outcomes == dict.fromkeys(["image", "listed", "memory", "offline", "variable", "user"], 1.0)


def test_no_task_gets_round_a_pinned_image(on_docker):
    on_docker.pin(docker_image=DEBIAN)
    make_task("tasks/built")
    make_task("tasks/named", environment=f'docker_image = "{APP}"')
    outcomes = all_tasks()
    assert len(outcomes) == 2
    assert all(
        each.startswith("SandboxBuildFailedError") and "administrator" in each for each in outcomes.values()
    )


def test_a_task_cannot_widen_the_network_of_its_user(on_acmebox):
    make_task(environment=ALLOWLIST)
    outcomes = trials(COMMAND + """ --ek settings='{"terminal.network": "none"}'""")
    assert "needs localhost, which terminal.network does not allow" in outcomes["greeting"]


def test_a_backend_that_cannot_build_says_so(on_acmebox):
    on_acmebox.set(backend="local")
    make_task()
    outcome = trials(f"{COMMAND} --ek backend=acmebox")["greeting"]
    assert outcome.startswith("SandboxBuildFailedError") and "acmebox" in outcome and "build" in outcome


def test_a_compose_file_is_refused(on_acmebox):
    write(make_task() / "environment/docker-compose.yaml", "services: {main: {}}")
    assert "runs one container" in run_script(
        f"COLUMNS=500 {COMMAND} 2>&1 || true; cat jobs/*/*/*.txt || true"
    )
