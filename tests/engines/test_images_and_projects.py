"""Ordinary images, projects and mounts, on real Docker and real podman."""

import json
import subprocess

import pytest

from hermes_core.backends.docker.client import Client
from hermes_core.backends.docker.container import HIDDEN_LABEL
from hermes_sdk import ConfigError
from tests.support.engines.engines import APP, FAMILY, WHERE, Docker, Podman
from tests.support.engines.use import User, marks, running, works_throughout
from tests.support.machine import write


@pytest.fixture(
    scope="module", params=[pytest.param(kind, marks=marks(kind), id=kind.name) for kind in (Docker, Podman)]
)
def engine(request):
    with running(request.param) as engine:
        yield engine


@pytest.fixture
def user(engine, machine, monkeypatch):
    return User(machine, monkeypatch, engine.settings | {"docker_image": APP}, engine.environ)


def first_result(user, command, **options):
    with user.session(approve=lambda request: True, **options) as session:
        return session.run(command)


def keep_as_the_release_did(user, engine, *options, **recipe):
    """Swaps a kept container for one with only the labels and options that 0.1.0 gave it."""
    user.set(container_persistent=True)
    with user.session() as session:
        session.run("true")
        [made] = json.loads(engine("inspect", engine("ps", "--quiet")))
    engine("rm", "--force", made["Id"])
    labels = made["Config"]["Labels"]
    del labels[HIDDEN_LABEL]
    stored = json.loads(labels["hermes-terminal.recipe"])
    stored["settings"].update(recipe)
    labels["hermes-terminal.recipe"] = json.dumps(stored, sort_keys=True)
    options += tuple(f"--label={name}={value}" for name, value in labels.items())
    name = made["Name"].removeprefix("/")
    engine("create", "--init", "--network=none", f"--name={name}", *options, APP, "sleep", "9999")


# The first directory


@pytest.mark.parametrize("image", FAMILY)
def test_an_image_starts_where_the_engines_own_exec_would(user, engine, image):
    user.set(docker_image=image)
    with user.session() as session:
        works_throughout(session, FAMILY[image])
        assert engine("exec", engine("ps", "--quiet"), "sh", "-c", WHERE) == FAMILY[image]


@pytest.mark.parametrize(
    ("settings", "start"),
    [
        ({"docker_extra_args": ["-w", "/srv"]}, "/srv"),
        ({"docker_extra_args": ["-w", "/srv"], "docker_mount_cwd_to_workspace": True}, "/srv"),
        ({"cwd": "src"}, "/app/src"),
        ({"cwd": "~"}, "/root"),
        ({"cwd": "/home/dev/project"}, "/home/dev/project"),
    ],
    ids=str,
)
def test_a_chosen_directory_of_the_image_is_the_start(user, settings, start):
    user.set(**settings)
    result = first_result(user, "pwd")
    assert (result.output, result.notices, user.told) == (f"{start}\n", [], [])


def test_a_directory_that_only_the_host_has_gives_a_notice_in_the_result(user, machine):
    user.set(cwd=str(machine.user_home))
    result = first_result(user, "pwd")
    assert result.output == "/app\n"
    assert result.notices == [f"The sandbox has no directory {machine.user_home}, so commands start in /app."]


def test_a_container_kept_from_the_release_keeps_its_start(user, engine):
    keep_as_the_release_did(user, engine)
    result = first_result(user, "pwd; mkdir below")
    assert (result.output, result.notices) == ("/root\n", [])
    first_result(user, "true", session_id="named")
    assert first_result(user, "pwd", session_id="named", cwd="below").output == "/root/below\n"


# The project


@pytest.mark.parametrize("written", ["{home}/project", "~/project/", "{root}/elsewhere"])
def test_the_project_that_cwd_names_is_mounted_and_not_the_launch_directory(user, machine, written):
    project = write(machine.user_home / "project/src/main.py", "").parents[1]
    (machine.root / "elsewhere").symlink_to(project)
    write(machine.work / "private", "")
    user.set(
        docker_mount_cwd_to_workspace=True, cwd=written.format(home=machine.user_home, root=machine.root)
    )
    result = first_result(user, "pwd; ls")
    assert (result.output, result.notices) == ("/workspace\nsrc\n", [])
    assert first_result(user, "pwd", cwd=str(project / "src")).output == "/workspace/src\n"


def test_a_reload_that_names_another_project_mounts_that_one(user, machine):
    first, second = (write(machine.root / name / name, "").parent for name in ("first", "second"))
    user.set(docker_mount_cwd_to_workspace=True, cwd=str(first))
    with user.session() as session:
        assert session.run("ls").output == "first\n"
        user.set(cwd=str(second))
        session.reload()
        assert session.run("ls").output == "second\n"


@pytest.mark.parametrize(
    "mount",
    [
        {"docker_mount_cwd_to_workspace": True},
        {"docker_volumes": ["~:/workspace:ro"]},
        {"docker_extra_args": ["--mount", "type=bind,src=HOME,dst=/workspace"]},
    ],
    ids=str,
)
def test_a_mount_of_the_home_does_not_show_the_profile(user, machine, monkeypatch, mount):
    (machine.home / ".env").symlink_to(write(machine.user_home / "dotfiles/env", "KEY=canary\n"))
    write(machine.home / "auth.json", "canary")
    write(machine.user_home / "notes", "mine\n")
    monkeypatch.chdir(machine.user_home)
    user.set(**json.loads(json.dumps(mount).replace("HOME", str(machine.user_home))))
    script = (
        "cd /workspace; cat notes dotfiles/env; ls -A .hermes; touch .hermes/x 2>/dev/null || echo closed"
    )
    assert user.run(script) == "mine\nclosed\n"


def test_the_profile_itself_is_not_mounted_as_a_project(user, machine, monkeypatch):
    monkeypatch.chdir(machine.home)
    user.set(docker_mount_cwd_to_workspace=True)
    assert "would mount the profile" in user.failure()


def test_a_kept_container_that_shows_the_profile_says_so(user, engine, machine, monkeypatch):
    monkeypatch.chdir(machine.user_home)
    user.set(docker_mount_cwd_to_workspace=True)
    keep_as_the_release_did(user, engine, f"--volume={machine.user_home}:/workspace")
    result = first_result(user, "pwd")
    assert result.output == "/workspace\n"
    assert "read your profile and its credentials at /workspace/.hermes" in result.notices[0]


def test_a_linked_worktree_gets_a_notice_whose_remedy_works(user, machine):
    main, linked = machine.root / "main", machine.root / "linked"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@test.local", "-C", main]
    main.mkdir()
    for words in (["init"], ["commit", "--allow-empty", "-m", "first"], ["worktree", "add", linked]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    user.set(docker_mount_cwd_to_workspace=True, cwd=str(linked))
    follow = 'cd "$(cut -d" " -f2 .git)" && cd "$(cat commondir)" && ls -d objects'
    [notice] = first_result(user, follow).notices
    assert notice.startswith("git does not work in /workspace")
    user.set(docker_volumes=[notice.split(" add ")[1].split()[0]])
    result = first_result(user, follow)
    assert (result.output, result.notices) == ("objects\n", [])


def test_under_selinux_the_engine_is_asked_to_relabel_the_project(user, engine, machine, monkeypatch):
    """This kernel need not have SELinux: the engine is only made to say that it does."""
    real, calls, attempt = Client.info, [], Client.attempt

    def info(client):
        found = real(client) | {"SecurityOptions": ["name=selinux"]}
        found.get("host", {}).get("security", {})["selinuxEnabled"] = True
        return found

    monkeypatch.setattr(Client, "info", info)
    monkeypatch.setattr(
        Client, "attempt", lambda c, *words, **k: calls.extend(words) or attempt(c, *words, **k)
    )
    write(machine.work / "given", "")
    user.set(docker_mount_cwd_to_workspace=True)
    assert user.run("ls") == "given\n"
    assert any(word.endswith(("/workspace:z", "/workspace,relabel=shared")) for word in calls)
    monkeypatch.chdir(machine.user_home)
    with pytest.raises(ConfigError, match="under SELinux"):
        user.run("true")


# Variables in settings


def test_a_variable_in_a_volume_is_expanded(user, machine):
    write(machine.user_home / "data/given", "")
    user.set(docker_volumes=["$HOME/data:/data", "$(pwd):/here"])
    assert user.run("ls /data; touch /here/made") == "given\n"
    assert [path.name for path in machine.work.iterdir()] == ["made"]


def test_a_container_kept_with_an_unexpanded_volume_still_matches_and_says_so(user, engine, machine):
    (machine.user_home / "data").mkdir()
    user.set(docker_volumes=["$HOME/data:/data"])
    keep_as_the_release_did(user, engine, docker_volumes=[f"{machine.work}/$HOME/data:/data"])
    assert "variables unexpanded" in first_result(user, "true").notices[0]


def test_a_missing_source_is_not_mounted_empty_in_silence(user, engine):
    user.set(docker_volumes=["~/typo:/data"])
    said = user.failure() if engine.name == "podman" else first_result(user, "true").notices[0]
    assert "terminal.docker_volumes mounts" in said


def test_a_variable_can_build_on_the_images_own(user):
    user.set(docker_env={"PATH": "$TOOL/bin:$PATH", "TOOL": "$HOME/x", "PASSWORD": "pa$word$$"})
    assert user.run("ls /app; echo $PATH $PASSWORD") == "src\n/root/x/bin:/bin pa$word$$\n"


def test_stock_limits_print_nothing(user, machine):
    del user.config["terminal"]["container_disk"]
    user.set()
    done = machine.hermes("run", "true")
    assert (done.returncode, done.stderr) == (0, "")
