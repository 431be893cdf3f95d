"""What Hermes Agent writes into the shared files is no reason to say anything."""

import json

import pytest

from tests.support.machine import write
from tests.support.settings import current

STOCK = """
model: ""
toolsets: [hermes-cli]
terminal:
  backend: local
  modal_mode: auto
  degraded_mode: warn
  cwd: .
  temp_dir: ""
  font_family: ""
  timeout: 180
  daemon_term_grace_seconds: 2.0
  oneshot_completion_wait_seconds: 600.0
  env_passthrough: []
  sync_back_max_bytes: 2147483648
  home_mode: auto
  shell_init_files: []
  auto_source_bashrc: true
  docker_env: {}
  docker_shared_container_key: ""
  persistent_shell: true
approvals:
  mode: smart
  timeout: 300
  cron_mode: deny
  single_query_mode: deny
  unattended_mode: deny
  smart_policy: ""
  denial_breaker_threshold: 3
  deny: []
  mcp_reload_confirm: true
  destructive_slash_confirm: true
command_allowlist: []
plugins:
  clone_timeout_seconds: 300
  hook_callback_timeout: 30
  load_timeout_seconds: 10
  auto_update_check_hours: 24
  auto_apply: false
  isolation: in_process
  host: {launcher: []}
"""


@pytest.mark.parametrize("directory", ["home", "managed"])
def test_hermes_agents_stock_settings_print_nothing(machine, directory):
    write(getattr(machine, directory) / "config.yaml", STOCK)
    done = machine.hermes("run", "echo hi")
    assert (done.returncode, done.stdout, done.stderr) == (0, "hi\n", "")
    rows = json.loads(machine.hermes("doctor", "--json").stdout)
    assert [row for row in rows if row["label"] == "Settings"] == []


@pytest.mark.parametrize("key", ["plugins.build_timeout_seconds", "terminal.docker_run_as_root_user"])
def test_a_key_of_a_later_release_is_not_taken_for_a_slip(machine, key):
    write(machine.home / "config.yaml", "{}: {{{}: 1}}".format(*key.split(".")))
    scope = current()
    assert scope.warnings == () and key in scope.problems[0].message


@pytest.mark.parametrize(
    "key",
    ["plugins.laod_timeout_seconds", "terminal.container_mem", "terminal.dockerimage", "terminal.ssh_prot"],
)
def test_a_slip_is_still_pointed_out(machine, key):
    write(machine.home / "config.yaml", "{}: {{{}: 1}}".format(*key.split(".")))
    assert "Did you mean" in current().warnings[0]
