"""Providers and environments that break the contract."""

import contextlib
import socket
import threading
import time

from hermes_sdk import Capability
from tests.kit.broken.entry import Broken, distorting, executing, raising
from tests.kit.sound import Duck, Host, Shell, variant


def host(**members):
    return variant(Host, **members)


def calls_the_service(self):
    with socket.create_server(("127.0.0.1", 0)) as service, contextlib.suppress(OSError):
        socket.create_connection(service.getsockname()).close()
    return True


def bind_in_place(self, scope):
    self._scope = scope
    return self


def creating(**changes):
    def create_environment(self, **arguments):
        return Host.create_environment(self, **arguments | changes)

    return host(create_environment=create_environment)


def duck(**members):
    return host(environment=variant(Duck, **members))


def cleaning(cleanup):
    return host(environment=variant(Shell, cleanup=cleanup))


def only_once(self):
    if getattr(self, "cleaned", False):
        raise RuntimeError("404: no such sandbox")
    self.cleaned = True
    Shell.cleanup(self)


class ConnectsLazily(Shell):
    def start(self, argv):
        self.client = self.spawn(argv)
        return self.client

    def teardown(self):
        self.client.close()


class WaitsItsTurn(Shell):
    """Reports success for a command that clean-up cut short."""

    def execute(self, command, timeout=None, **options):
        try:
            result = super().execute(command, timeout, **options)
        except Exception:
            result = {"output": "", "timed_out": False}
        return result | {"exit_code": 0}


class SharedBuffer(Shell):
    def execute(self, command, timeout=None, **options):
        self.pending = command
        time.sleep(0.2)
        return super().execute(self.pending, timeout, **options)


class ThreadBound(Shell):
    def execute(self, command, timeout=None, **options):
        if vars(self).setdefault("owner", threading.get_ident()) != threading.get_ident():
            raise RuntimeError("objects created in a thread can only be used in that same thread")
        return super().execute(command, timeout, **options)


def one_lock_for_all():
    lock = threading.Lock()

    def execute(real, *arguments, **options):
        with lock:
            return real(*arguments, **options)

    return executing(execute)()


def removal_breaks_cleanup():
    removed = []

    def teardown(self):
        if removed:
            raise RuntimeError("404: no such sandbox")

    environment = variant(Shell, teardown=teardown)
    return host(environment=environment, remove_sandbox=lambda self, task_id: removed.append(task_id))()


def without(key):
    return lambda result: {name: value for name, value in result.items() if name != key}


BROKEN = [
    Broken("has a space in its name", "provider.name", host(name="My Box")),
    Broken("calls itself docker", "provider.name_not_reserved", host(name="docker")),
    Broken("describes itself with None", "provider.descriptions", host(description=None)),
    Broken("starts in a relative directory", "provider.default_cwd", host(default_cwd="work")),
    Broken("names its capabilities in text", "provider.capabilities", host(capabilities={"parallel"})),
    Broken("has one capability, in no set", "provider.capabilities", host(capabilities=Capability.PARALLEL)),
    Broken(
        "takes no unknown keywords",
        "provider.unknown_keywords",
        host(create_environment=lambda self, *, cwd, timeout, task_id, image, container_config: None),
    ),
    Broken(
        "is never available", "provider.is_available provider.probe", host(is_available=lambda self: False)
    ),
    Broken(
        "is slow to say that it is available",
        "provider.is_available_quick provider.probe_quick",
        host(is_available=lambda self: time.sleep(0.2) or True),
    ),
    Broken(
        "asks the service whether it is available",
        "provider.is_available_offline provider.probe_offline",
        host(is_available=calls_the_service),
    ),
    Broken("probes with one word", "provider.probe", host(probe=lambda self: "ready")),
    Broken("exits when probed", "provider.probe", host(probe=raising(SystemExit(1)))),
    Broken(
        "forgets to return", "provider.check_requirements", host(check_requirements=lambda self, config: None)
    ),
    Broken(
        "has short doctor rows", "provider.doctor_checks", host(doctor_checks=lambda self: [(True, "ok")])
    ),
    Broken(
        "has set-up text, not lines",
        "provider.setup_instructions",
        host(setup_instructions=lambda self: "Go."),
    ),
    Broken(
        "asks for bare names",
        "provider.setup_schema",
        host(get_setup_schema=lambda self: {"env_vars": ["A"]}),
    ),
    Broken("binds in place", "provider.bind", host(bind=bind_in_place)),
    Broken("lists bare ids", "provider.list_sandboxes", host(list_sandboxes=lambda self: ["a"])),
    Broken("has no cleanup", "environment.methods", duck(cleanup=None)),
    Broken("returns a tuple", "environment.result", distorting(lambda result: tuple(result.values()), Duck)),
    Broken(
        "always reports success",
        "environment.exit_code environment.timeout",
        distorting(lambda result: result | {"exit_code": 0, "returncode": 0}, Duck),
    ),
    Broken("gives two codes", "environment.codes_agree", distorting(lambda r: r | {"returncode": 0}, Duck)),
    Broken("returns only exit_code", "environment.returncode", distorting(without("returncode"), Duck)),
    Broken(
        "drops standard error",
        "environment.stderr",
        executing(
            lambda real, command, timeout, **options: real(f"exec 2>/dev/null; {command}", timeout), Duck
        ),
    ),
    Broken(
        "has a rigid execute",
        "environment.unknown_keywords environment.optional_timeout",
        duck(execute=lambda self, command, timeout: Duck.execute(self, command, timeout)),
    ),
    Broken(
        "ignores the timeout",
        "environment.timeout",
        executing(lambda real, command, timeout, **options: real(command, 600), Duck),
        hangs=True,
    ),
    Broken("ignores cwd", "environment.cwd", creating(cwd="/")),
    Broken("ignores its default timeout", "timeout.default", creating(timeout=600), hangs=True),
    Broken("keeps the command on itself", "concurrency.own_results", host(environment=SharedBuffer)),
    Broken("has one lock for all", "concurrency.environments_in_parallel", one_lock_for_all, hangs=True),
    Broken("is bound to a thread", "concurrency.any_thread", host(environment=ThreadBound)),
    Broken("cannot clean up twice", "cleanup.repeated", cleaning(only_once)),
    Broken("closes a client that it never opened", "cleanup.unused", host(environment=ConnectsLazily)),
    Broken("calls a lost command a success", "cleanup.during_command", host(environment=WaitsItsTurn)),
    Broken("does not clean up", "cleanup.kills_background", cleaning(lambda self: None)),
    Broken("cannot clean up what is gone", "cleanup.after_removal", removal_breaks_cleanup),
    Broken(
        "cannot remove what is gone", "cleanup.remove_unknown", host(remove_sandbox=raising(KeyError("404")))
    ),
]
