"""What the docker backend decides from its settings alone. No engine is needed."""

import pytest

from hermes_core.backends.docker import DockerProvider
from hermes_core.backends.docker.arguments import run_options
from hermes_core.backends.docker.conflicts import refuse_conflicts
from hermes_core.backends.docker.engine import Engine
from hermes_core.backends.docker.limits import unenforceable
from hermes_core.backends.docker.options import parse_options
from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.engine.recipe import dump_recipe, require_same_recipe
from hermes_sdk import ConfigError, ProviderScope


def settings(extra="", **terminal):
    return Settings.of(ProviderScope(terminal={"docker_extra_args": extra.split(), **terminal}))


def skips_guards(extra="", **terminal):
    return DockerProvider().bind(settings(extra, **terminal).scope).skip_container_guards


@pytest.mark.parametrize(
    ("written", "given"),
    [
        ("-v /a:/b -v=/a:/b -v/a:/b --volume /a:/b", " ".join(["--volume=/a:/b"] * 4)),
        ("-itv /a:/b", "--interactive=true --tty=true --volume=/a:/b"),
        ("--net host", "--network=host"),
        ("--oom-score-adj -500", "--oom-score-adj=-500"),
        ("--from-the-future --privileged", "--from-the-future=true --privileged=true"),
        ("--label", "--label=true"),  # left bare, it would take the backend's next argument as its value
        ("-e A=b=c --read-only=false", "--env=A=b=c --read-only=false"),
    ],
)
def test_every_spelling_reaches_the_engine_as_one_argument(written, given):
    assert " ".join(map(str, parse_options(written.split()))) == given


@pytest.mark.parametrize(
    "words",
    [["alpine"], ["--privileged", "alpine"], ["--", "alpine"], ["--gpus all"], ["-v /a:/b"], ["-"], [""]],
)
def test_a_word_that_is_no_option_cannot_become_the_image(words):
    with pytest.raises(ConfigError, match="not an option of `docker run`"):
        parse_options(words)


@pytest.mark.parametrize(
    "extra",
    [
        *("-v /a:/w", "-v=/a:/w", "-v/a:/w:ro", "-itv /a:/w", "--volume=/a:/w", "--volume data:/w"),
        *("--mount type=bind,src=/a,dst=/w", "--mount src=data,dst=/w", "--volumes-from other"),
        *(
            "--mount type=tmpfs,Type=bind,src=/a,dst=/w",
            "--privileged",
            "--privileged=1",
            "--cap-add SYS_ADMIN",
        ),
        *("--device /dev/sda", "--gpus all", "--pid=host", "--ipc host", "--uts=host", "--userns=host"),
        *(
            "--net=host",
            "--network name=host",
            "--network container:db",
            "--cgroupns=host",
            "--use-api-socket",
        ),
        *("--security-opt seccomp=unconfined", "--security-opt no-new-privileges=false", "--from-the-future"),
        "not-an-option",
    ],
)
def test_guards_stay_on_once_the_host_is_in_reach(extra):
    assert skips_guards(extra) is False


@pytest.mark.parametrize(
    "extra",
    [
        *("", "-e A=/a:/w", "--tmpfs /w", "--mount type=tmpfs,dst=/w", "-v /scratch", "--privileged=false"),
        *("--network none", "--memory 1g", "--read-only", "--cap-drop ALL", "--label x=--privileged"),
    ],
)
def test_harmless_options_leave_the_container_disposable(extra):
    assert skips_guards(extra) is True


@pytest.mark.parametrize(
    ("key", "extra"),
    [
        *(
            ("docker_network", extra)
            for extra in ("--network=host", "--net bridge", "--pod p", "--privileged")
        ),
        ("docker_network", "-v /run/docker.sock:/run/docker.sock"),
        *(("container_memory", extra) for extra in ("-m 9g", "-m9g", "--memory=9g", "--memory-swap -1")),
        *(("container_cpu", extra) for extra in ("--cpus 9", "--cpu-quota=-1", "--cap-add SYS_ADMIN")),
        ("container_disk", "--storage-opt size=1t"),
        ("docker_pids_limit", "--pids-limit -1"),
        *(("docker_shm_size", extra) for extra in ("--shm-size 9g", "--ipc=host", "--tmpfs /dev/shm")),
        *(("docker_volumes", extra) for extra in ("-v /:/host", "--mount type=bind,src=/,dst=/host")),
        ("docker_mount_cwd_to_workspace", "-v .:/workspace"),
        ("docker_run_as_host_user", "-u 0"),
        ("docker_env.PROXY", "-e PROXY=none"),
        *(("docker_forward_env", extra) for extra in ("-e TOKEN", "--env-file f", "--env-host")),
    ],
)
def test_an_extra_argument_is_refused_only_while_it_could_undo_a_pin(key, extra):
    refuse_conflicts(settings(extra), {"terminal.backend", "terminal.docker_image"})
    with pytest.raises(ConfigError, match=rf"docker_extra_args could undo terminal\.{key}, which your admin"):
        refuse_conflicts(settings(extra), {f"terminal.{key}"})


def test_an_administrator_may_pin_extra_arguments_beside_limits():
    refuse_conflicts(settings("--device /dev/kvm"), {"terminal.container_cpu", "terminal.docker_extra_args"})


@pytest.mark.parametrize(
    "extra", ["--name x", "--entrypoint sh", "--rm", "--rootfs", "-l hermes-terminal.task=x"]
)
def test_extra_arguments_cannot_take_over_the_container(extra):
    with pytest.raises(ConfigError, match="manages itself"):
        refuse_conflicts(settings(extra), ())


def test_saying_twice_that_there_is_no_network_gives_one_option():
    both = settings("--net none", docker_network=False)
    refuse_conflicts(both, {"terminal.docker_network"})
    assert list(run_options(both, without=(), engine=Engine())).count("--network=none") == 1


def test_the_sources_of_volumes_are_expanded_as_a_shell_would(machine):
    volumes = ["~/a:/a", "./b:/b:ro", "c/d:/d", "named:/e", "/f"]
    scope = ProviderScope(terminal={"docker_volumes": volumes}, launch_dir=machine.work)
    assert Settings.of(scope).volumes == [
        f"{machine.user_home}/a:/a",
        f"{machine.work}/b:/b:ro",
        f"{machine.work}/c/d:/d",
        "named:/e",
        "/f",
    ]


@pytest.mark.parametrize(
    "info",
    [
        {"Driver": "btrfs", "MemoryLimit": True, "CpuCfsQuota": False, "PidsLimit": False},
        {"host": {"cgroupControllers": ["memory"]}, "store": {"graphDriverName": "btrfs"}},
    ],
    ids=["docker", "podman"],
)
def test_a_limit_without_its_control_group_is_reported(info):
    limited = settings(container_cpu=2.0, container_memory=64, container_disk=64, docker_pids_limit=0)
    [(key, text)] = unenforceable(limited, info).items()
    assert key == "container_cpu"
    assert text.startswith("terminal.container_cpu (2) is not enforced: the engine has no cpu control group.")


@pytest.mark.parametrize("stored", ["", "[]", '{"version": 1}', dump_recipe({}).replace("1", "2")])
def test_a_sandbox_whose_record_cannot_be_read_is_not_taken_for_a_match(stored):
    with pytest.raises(ConfigError, match="no longer matches"):
        require_same_recipe("box", stored, {})
