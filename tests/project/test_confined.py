"""The example `confined`, on a project inside the user's home."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from hermes_core import ConfigError, ConnectionLost, open_session
from tests.support.machine import wait_until, write
from tests.support.network import allowlist_settings, only_the_allowlist_is_reached, resolve_test_names
from tests.support.plugins import install_example
from tests.support.ports import server_is_reached
from tests.support.processes import require_bwrap


def git(*arguments):
    return subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def project(machine, monkeypatch):
    require_bwrap()
    install_example(machine, "confined")
    monkeypatch.syspath_prepend(machine.site)
    write(machine.home / "config.yaml", "terminal: {backend: confined}")
    write(machine.user_home / ".gitconfig", "[user]\nname = A User\nemail = user@example.invalid")
    project = write(machine.user_home / "code/shop/src/main.py", "print('shop')").parents[1]
    monkeypatch.chdir(project)
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    return project


def with_paths(**paths):
    return open_session(settings={f"plugins.entries.confined.settings.{k}": v for k, v in paths.items()})


def succeeds(session, command):
    result = session.run(command)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.slow
def test_git_a_virtualenv_and_npm_work_and_leave_no_other_files(project, monkeypatch):
    if not Path("/usr/bin/npm").exists():
        stop = pytest.fail if os.environ.get("HERMES_TEST_REQUIRE_ENGINES") == "1" else pytest.skip
        stop("install Debian's `npm` package")
    write(project / "lib/package.json", '{"name": "lib", "version": "1.0.0", "main": "main.js"}')
    write(project / "lib/main.js", "console.log('from npm')")
    monkeypatch.chdir(project / "src")
    with open_session() as session:
        assert succeeds(session, "pwd; cd ..; git status --short") == f"{project}/src\n?? lib/\n"
        assert git("status", "--short") == "?? ../lib/\n"
        succeeds(session, "git add . && git commit -qm second && git switch -qc other && git gc -q")
        assert succeeds(session, "/usr/bin/python3 -m venv env && env/bin/python src/main.py") == "shop\n"
        install = "npm pack -s ./lib >/dev/null && npm install -s --offline ./lib-1.0.0.tgz"
        assert succeeds(session, f"PATH=/usr/bin; {install} && node -e 'require(\"lib\")'") == "from npm\n"
    assert git("log", "-1", "--format=%s %an") == "second A User\n"


def test_the_rest_of_the_machine_is_out_of_sight(project, machine, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "not-for-commands")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:not-for-commands@db/shop")
    monkeypatch.setenv("SHOP_MODE", "demo")
    monkeypatch.setenv("HERMES_HOME", str(project / "profile"))
    own = write(project / "profile/config.yaml", "terminal: {backend: confined}")
    hidden = [own, write(machine.user_home / ".ssh/key", "x"), write(project.parent / "other/file", "x")]
    with socket.socket(socket.AF_UNIX) as listener, open_session() as session:
        listener.bind(str(project / "s"))
        for path in (*hidden, machine.home, "/run", "/etc/shadow"):
            assert session.run(f"test -e {path}").exit_code == 1, path
        assert succeeds(session, "test ! -S s && echo $SHOP_MODE") == "demo\n"
        assert "not-for-commands" not in succeeds(session, "env; cat /proc/*/environ 2>&1; :")
        assert succeeds(session, "grep -o '^ *[a-z0-9]*:' /proc/net/dev").split() == ["lo:"]
        succeeds(session, "test ! -w /usr && test ! -w /etc && test ! -w /")
        succeeds(session, "touch ~/scratch ../scratch")
    assert not [*machine.user_home.rglob("scratch")]


def test_what_the_hosts_git_would_run_cannot_be_changed(project):
    write(project / ".husky/_/pre-commit", "")
    write(project / "team.gitconfig", "")
    git("config", "core.hooksPath", ".husky/_")
    git("config", "include.path", "../team.gitconfig")
    git("clone", "-q", ".", "../library")
    git("-c", "protocol.file.allow=always", "submodule", "-q", "add", project.parent / "library", "deps/lib")
    shutil.rmtree(project / ".git/hooks")
    changes = """git config core.fsmonitor x
        echo >>.git/config
        touch .git/hooks/pre-commit
        touch .husky/pre-commit
        echo >>team.gitconfig
        touch .git/modules/deps/lib/hooks/post-merge
        git -C deps/lib config core.pager x
        echo >deps/lib/.git
        mv .git moved
        mv .git/hooks .git/moved
        mv .git/modules .git/moved
        mv deps moved"""
    with open_session(approve=lambda request: True) as session:
        assert [change for change in changes.splitlines() if not session.run(change).exit_code] == []
        succeeds(session, "git add . && git commit -qm submodule")


def test_a_file_that_would_redirect_git_is_taken_away(project):
    told = []
    with open_session(notify=told.append) as session:
        session.write_file(".git/commondir", "../elsewhere")
    assert not (project / ".git/commondir").exists() and "It was renamed" in told[-1]
    assert git("status", "--short") == ""


@pytest.mark.parametrize("rewrites", [1, 2])  # after two, ext4 hands out the first inode's number again
def test_a_config_that_the_host_has_rewritten_is_read_only_again(project, rewrites):
    def is_restarted():
        try:
            return session.run("test -e /tmp/old").exit_code == 1
        except ConnectionLost as error:
            assert "no longer read-only" in error.message

    with open_session(approve=lambda request: True) as session:
        succeeds(session, "touch /tmp/old")
        for _ in range(rewrites):
            git("config", "shop.mode", "demo")
        wait_until(is_restarted, timeout=60)
        assert succeeds(session, "git config shop.mode") == "demo\n"
        assert session.run("echo >>.git/config").exit_code == 1


def test_a_linked_worktree_commits_and_a_forged_one_shows_nothing(project, monkeypatch):
    git("worktree", "add", "-q", "../linked")
    write(project.parent / "forged/.git", f"gitdir: {project}/.git/worktrees/linked")
    monkeypatch.chdir(project.parent / "linked")
    with open_session(approve=lambda request: True) as session:
        succeeds(session, f"git commit -q --allow-empty -m linked && test ! -e {project}/src")
        assert session.run("echo >.git").exit_code and session.run("git config a.b c").exit_code
    monkeypatch.chdir(project.parent / "forged")
    with open_session() as session:
        result = session.run(f"test -e {project}/.git")
        assert result.exit_code == 1 and "points outside" in result.notices[0]


def test_a_repository_that_a_command_made_is_pointed_out(project):
    shutil.rmtree(project / ".git")
    told = []
    with open_session(notify=told.append) as session:
        succeeds(session, "git init -q")
    assert "Read those first" in told[-1]


@pytest.mark.parametrize(("key", "value"), [("core.hooksPath", "made"), ("include.path", "../made")])
def test_hooks_or_settings_that_were_missing_and_that_a_command_made_are_pointed_out(project, key, value):
    git("config", key, value)
    told = []
    with open_session(notify=told.append) as session:
        succeeds(session, "touch made")
    assert "made is new" in told[-1]


def test_settings_add_readable_and_writable_paths(project, machine):
    write(machine.user_home / "real/tool", "tool\n")
    (machine.user_home / ".tools").symlink_to("real")
    (cache := machine.user_home / ".cache").mkdir()
    with with_paths(readable=["~/.tools"], writable=[str(cache)]) as session:
        assert succeeds(session, "cat ~/.tools/tool; touch ~/.cache/kept") == "tool\n"
        assert session.run("touch ~/.tools/new").exit_code == 1
    assert (cache / "kept").exists()


@pytest.mark.parametrize("path", ["~", "/", "/run", "~/.hermes", "~/missing", "link"])
def test_a_path_that_would_show_too_much_is_refused(project, machine, path):
    (project / "link").symlink_to(machine.site)
    with with_paths(readable=[path]) as session, pytest.raises(ConfigError, match="readable cannot hold"):
        session.run("true")


@pytest.mark.parametrize("directory", ["~", "/"])
def test_the_home_and_the_root_are_no_projects_and_doctor_agrees(project, machine, monkeypatch, directory):
    monkeypatch.chdir(os.path.expanduser(directory))
    run, doctor = machine.hermes("run", "true"), machine.hermes("doctor", "--json")
    assert (run.returncode, doctor.returncode) == (125, 1)
    assert "as a project" in run.stderr and "as a project" in doctor.stdout


def test_a_repository_of_dotfiles_does_not_make_the_home_a_project(project, machine):
    (project / ".git").rename(machine.user_home / ".git")
    with open_session() as session:
        assert session.run("test -e ~/.git").exit_code == 1


def test_approvals_stay_on(project):
    with open_session() as session:
        assert session.explain("git push --force").decision == "ask"
        assert "no network" in session.prompt_hints()


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser"),
        ("No permissions to create new namespace", "max_user_namespaces|apparmor_parser"),
    ],
)
def test_doctor_gives_the_remedy_for_what_a_stand_in_bwrap_says(project, machine, complaint, remedy):
    write(machine.root / "bin/bwrap", f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1").chmod(0o755)
    doctor = machine.hermes("doctor", "--json", env={"PATH": f"{machine.root}/bin:{os.environ['PATH']}"})
    assert doctor.returncode == 1 and any(each in doctor.stdout for each in remedy.split("|"))


@pytest.mark.slow
def test_only_the_allowlist_is_reached(project, machine, monkeypatch):
    resolve_test_names(monkeypatch)
    with open_session(settings=allowlist_settings(machine)) as session:
        only_the_allowlist_is_reached(session, machine)


def test_a_server_inside_is_reached(project):
    with open_session() as session:
        server_is_reached(session)


@pytest.mark.slow
@pytest.mark.parametrize("user", ["this user", "nobody"])
def test_it_passes_the_whole_kit(project, user):
    if user == "nobody" and os.geteuid():
        pytest.skip("only root can change users")
    with tempfile.TemporaryDirectory() as root:
        site, home = Path(root, "site"), Path(root, "home")
        shutil.copytree(project.parents[2] / "site", site)
        (home / "project").mkdir(parents=True)
        os.chmod(root, 0o755)
        switch = {"user": 65534, "group": 65534, "extra_groups": []} if user == "nobody" else {}
        for path in (home, home / "project") * bool(switch):
            os.chown(path, 65534, 65534)
        done = subprocess.run(
            [sys.executable, "-m", "hermes_core", "plugins", "test", "confined", "--level", "full", "--json"],
            env={"PATH": os.defpath, "HOME": str(home), "PYTHONPATH": str(site), "HERMES_MANAGED_DIR": root},
            cwd=home / "project",
            capture_output=True,
            text=True,
            **switch,
        )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    statuses = {check["id"]: check["status"] for check in json.loads(done.stdout)["checks"]}
    assert statuses["network.none"] == statuses["terminals.prompt"] == "passed"
