import json
import os

import pytest

from hermes_sdk import Traits
from hermes_sdk.testing.checks import CHECKS
from tests.support.agent_plugins import HABITS, agent_plugin
from tests.support.plugins import directory_plugin

REQUIRED = [check.id for check in CHECKS if check.level == "required"]
# The rest tries our own engine, which is the same for all. HERMES_TEST_THOROUGH=1 runs it for each habit.
PER_HABIT = (
    "environment.",
    "secrets.not",
    "exit.high",
    "stdin.binary",
    "stdin.large",
    "state.cd",
    "timeout.partial",
)


def checks(machine, backend, ids):
    only = [f"--only={name}" for name in ids]
    result = machine.hermes("plugins", "test", backend, "--json", *only, timeout=880)
    return result.returncode, json.loads(result.stdout)["checks"]


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("habit", HABITS)
def test_each_habit_passes_the_kits_required_level(machine, habit):
    agent_plugin(machine, **HABITS[habit])
    whole = habit == "local_environment" or os.environ.get("HERMES_TEST_THOROUGH")
    ids = [name for name in REQUIRED if whole or name.startswith(PER_HABIT)]
    code, found = checks(machine, HABITS[habit].get("backend", "box"), ids)
    assert [check for check in found if check["status"] == "failed"] == []
    assert code == 0 and sum(check["status"] == "passed" for check in found) >= 10


def test_the_kit_flags_a_backend_that_returns_only_exit_code(machine):
    renames = """
        def execute(self, command, cwd="", **kwargs):
            result = super().execute(command, cwd, **kwargs)
            return {"output": result["output"], "exit_code": result["returncode"]}
    """
    agent_plugin(machine, environment=renames)
    _, found = checks(machine, "box", ["*.returncode"])
    [check] = found
    assert check["status"] != "passed" and "looks like a success" in check["detail"]


def test_a_flag_written_as_a_method_takes_its_safe_value(machine, catalog):
    agent_plugin(machine, provider="def skip_container_guards(self): return False")
    traits = Traits.of(catalog().provider("box"))
    assert traits.skip_container_guards is False and "add @property" in traits.problems[0]


def test_a_swallowed_import_error_is_reported(machine):
    source = """
        def register(ctx):
            try:
                from tools.environments.docker import DockerEnvironment
            except ImportError:
                return
            ctx.register_terminal_environment_provider(DockerEnvironment)
    """
    directory_plugin(machine, "box", source)
    for command in (["plugins", "show", "box"], ["doctor"]):
        shown = machine.hermes(*command).stdout
        assert "registered no backend" in shown and "tools.environments.docker" in shown


def test_what_only_the_agent_hosts_is_accepted_and_reported(machine):
    register = """
        ctx.register_tool(name="snapshot", toolset="box", schema={}, handler=print)
        ctx.register_command("box-status", print)
        ctx.register_hook("pre_tool_call", print)
    """
    agent_plugin(machine, register=register)
    for command in (["plugins", "show", "box"], ["doctor"]):
        shown = machine.hermes(*command).stdout
        assert all(
            what in shown for what in ("tool snapshot", "slash command box-status", "hook pre_tool_call")
        )
    assert machine.hermes("run", "--backend", "box", "echo hi; exit 3").returncode == 3
