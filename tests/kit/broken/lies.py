"""Backends whose flags are wrong or untrue, and backends that leak credentials."""

import os
import shutil

from hermes_sdk import TerminalEnvironmentProvider
from tests.kit.broken.entry import Broken, raising, rewriting
from tests.kit.sound import TOKEN, Host, Jail, JailEnvironment, Shell, variant


def host(**members):
    return variant(Host, **members)


def jail(**members):
    return variant(Jail, **members)


def tearing_down(teardown):
    return jail(environment=variant(JailEnvironment, teardown=teardown))


class Silent(TerminalEnvironmentProvider):
    name = "silent"
    environment = Shell
    create_environment = Host.create_environment


class Inheriting(Shell):
    def start(self, argv):
        return self.spawn(argv, env=os.environ)


def forwards_the_token(self, *, cwd, timeout, **kwargs):
    return Shell(cwd=cwd, timeout=timeout, scope=self.scope, env={"AUTH": self.scope.secret(TOKEN) or ""})


def writes_the_token(self, **arguments):
    environment = Jail.create_environment(self, **arguments)
    (self.disk(arguments["task_id"]) / "home" / ".netrc").write_text(f"password {self.scope.secret(TOKEN)}")
    return environment


def one_environment_for_all():
    made = []

    def create_environment(self, **arguments):
        made[:] = made or [Host.create_environment(self, **arguments)]
        return made[0]

    return host(create_environment=create_environment)()


def removes_every_sandbox(self):
    for sandbox in self.provider.list_sandboxes():
        self.provider.remove_sandbox(sandbox.task_id)


def empties_only_tmp(self, task_id):
    shutil.rmtree(self.disk(task_id) / "tmp", ignore_errors=True)


BROKEN = [
    Broken("has is_remote as text", "flags.is_remote_valid", host(is_remote="no")),
    Broken("has is_container as a method", "flags.is_container_valid", host(is_container=lambda self: False)),
    Broken(
        "has a flag that raises",
        "flags.skip_container_guards_valid",
        host(skip_container_guards=property(raising(KeyError("mounts")))),
    ),
    Broken("has a relative cache path", "flags.cache_path_base_valid", host(cache_path_base="cache")),
    Broken("has None for its credentials", "flags.strip_env_keys_valid", host(strip_env_keys=None)),
    Broken(
        "has a flag as a number",
        "flags.session_isolated_when_nonpersistent_valid",
        host(session_isolated_when_nonpersistent=1),
    ),
    Broken("states no flags", "flags.declared", Silent),
    Broken(
        "calls the host a container",
        "flags.container_hides_host flags.unguarded_cannot_change_host isolation.files",
        host(is_container=True, default_cwd="~"),
    ),
    Broken(
        "switches approvals off on the host",
        "flags.unguarded_cannot_change_host",
        host(skip_container_guards=True),
    ),
    Broken(
        "mounts the host's files read-only",
        "flags.container_hides_host",
        jail(options=lambda self: ["--ro-bind", *[str(self.scope.home.parent)] * 2]),
    ),
    Broken(
        "mounts the host's files",
        "flags.unguarded_cannot_change_host",
        jail(options=lambda self: ["--bind", *[str(self.scope.home.parent)] * 2]),
    ),
    Broken(
        "is another system, but not remote",
        "flags.local_sees_host",
        rewriting(lambda command: command.replace("uname -srm", "echo FreeBSD 14.1 arm64")),
    ),
    Broken("has a read-only cache path", "flags.cache_path_usable", jail(cache_path_base="/usr/cache")),
    Broken("inherits os.environ", "secrets.not_in_environment", host(environment=Inheriting)),
    Broken("renames its token", "secrets.not_in_environment", host(create_environment=forwards_the_token)),
    Broken(
        "gives its token to the sandbox's first process",
        "secrets.not_in_processes",
        jail(
            launcher=lambda self: [*Jail.launcher(self), f"{TOKEN}={os.environ.get(TOKEN)}"],
            options=lambda self: ["--unsetenv", TOKEN],
        ),
    ),
    Broken("writes its token inside", "secrets.not_in_files", jail(create_environment=writes_the_token)),
    Broken(
        "shows its token in doctor",
        "secrets.not_in_diagnostics",
        host(doctor_checks=lambda self: [(True, "Token", self.scope.secret(TOKEN))]),
    ),
    Broken(
        "hands the host's variables to the container",
        "secrets.host_variables_stay_out",
        jail(launcher=lambda self: ["env", "-u", "TMPDIR", "HOME=/home"]),
    ),
    Broken(
        "asks for a key that it does not declare",
        "secrets.setup_variables_declared",
        host(get_setup_schema=lambda self: {"env_vars": [{"key": "SOUND_API_KEY"}]}),
    ),
    Broken("has one environment for all", "isolation.state", one_environment_for_all),
    Broken(
        "shortens task ids",
        "isolation.files isolation.survives_cleanup",
        jail(disk=lambda self, task_id: Jail.disk(self, task_id[:20])),
    ),
    Broken("cleans up other sandboxes", "isolation.survives_cleanup", tearing_down(removes_every_sandbox)),
    Broken(
        "destroys a persistent sandbox",
        "persistence.resumes",
        tearing_down(lambda self: self.provider.remove_sandbox(self.task_id)),
    ),
    Broken("lists nothing", "persistence.listed", jail(list_sandboxes=lambda self: [])),
    Broken(
        "keeps the home of a removed sandbox", "persistence.removed", jail(remove_sandbox=empties_only_tmp)
    ),
    Broken("keeps every sandbox", "persistence.forgets", tearing_down(lambda self: None)),
    Broken(
        "leaves its sandboxes behind", "cleanup.leaves_nothing", tearing_down(lambda self: None), hangs=True
    ),
]
