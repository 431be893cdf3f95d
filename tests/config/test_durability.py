"""Writers that race, are killed, or run out of space."""

import os
import signal
import subprocess
import sys

import pytest

from hermes_core.config import set_value
from tests.support.machine import HERMES, write
from tests.support.settings import bound_by_permissions, current

PRELUDE = """
import os, resource, signal, sys
from hermes_core.config import *
from hermes_core.config import atomic, yaml_editor
scope = resolve(Launch.capture())
"""
OLD = "terminal:\n  timeout: 1\n" + "# padding\n" * 3000


def python(script):
    return subprocess.run([sys.executable, "-B", "-c", PRELUDE + script], capture_output=True, text=True)


@pytest.mark.slow
def test_twenty_writers_at_once_lose_nothing():
    result = python("""
for n in range(20):
    if os.fork() == 0:
        save(scope, {f"terminal.docker_env.K{n}": n}, {f"V{n}": str(n)})
        update_list(scope, "plugins.enabled", add=[f"p{n}"])
        os._exit(0)
sys.exit(any([os.wait()[1] for _ in range(20)]))
""")
    assert result.returncode == 0, result.stderr
    scope = current()
    assert scope.get("terminal.docker_env") == {f"K{n}": str(n) for n in range(20)}
    assert scope.dotenv_names == {f"V{n}" for n in range(20)}
    assert len(scope.get("plugins.enabled")) == 20


KILLS = {
    "halfway through the data": (
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))",
        signal.SIGXFSZ,
    ),
    "just before the rename": (
        "sys.addaudithook(lambda event, _: event == 'os.rename' and os.kill(os.getpid(), signal.SIGKILL))",
        signal.SIGKILL,
    ),
}


@pytest.mark.parametrize(("trap", "killed_by"), KILLS.values(), ids=KILLS)
def test_a_killed_writer_leaves_the_old_file_and_no_obstacle(machine, trap, killed_by):
    path = write(machine.home / "config.yaml", OLD)
    assert python(f"{trap}\nset_value(scope, 'terminal.timeout', 2)").returncode == -killed_by
    assert path.read_text() == OLD
    assert list(machine.home.glob("*.new"))
    set_value(current(), "terminal.timeout", 3)
    assert path.read_text() == OLD.replace("timeout: 1", "timeout: 3")
    assert not list(machine.home.glob("*.new"))


def test_when_one_of_two_files_does_not_fit_neither_changes(machine):
    config, env = write(machine.home / "config.yaml", OLD), write(machine.home / ".env", "A=1\n")
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    result = python(f"{limit}\nsave(scope, {{'terminal.timeout': 2}}, {{'A': '2'}})")
    assert f"ConfigError: {config} could not be written" in result.stderr
    assert (config.read_text(), env.read_text()) == (OLD, "A=1\n")
    assert not list(machine.home.glob("*.new"))


def test_a_full_disk_is_reported_and_damages_nothing(machine):
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", str(machine.home)]
    if subprocess.run(["env", *small_disk, "true"], capture_output=True).returncode:
        pytest.skip("needs bubblewrap, to mount a small file system")
    script = (
        'cd "$HERMES_HOME"; cat > config.yaml; cat /dev/zero > fill; "$@"; echo "exit $?"; cat config.yaml'
    )
    command = [*small_disk, "sh", "-c", script, "sh", *HERMES, "config", "set", "terminal.timeout", "2"]
    result = subprocess.run(command, input=OLD, capture_output=True, text=True)
    assert result.stdout == f"exit 1\n{OLD}"
    assert "config.yaml could not be written: No space left on device" in result.stderr


@pytest.mark.parametrize("mode", [0o000, 0o444])
def test_an_unreadable_or_read_only_file_is_not_replaced(machine, mode):
    path = write(machine.home / "config.yaml", OLD)
    path.chmod(mode)
    result = machine.hermes("config", "set", "terminal.timeout", "2", prefix=bound_by_permissions())
    path.chmod(0o600)
    assert (result.returncode, path.read_text()) == (1, OLD)
    assert str(path) in result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's file")
def test_root_leaves_a_user_s_files_to_that_user(machine):
    path = write(machine.home / "config.yaml", OLD)
    for owned in (machine.home, path):
        os.chown(owned, 1234, 1234)
    set_value(current(), "terminal.timeout", 2)
    assert {file.stat().st_uid for file in machine.home.iterdir()} == {1234}
