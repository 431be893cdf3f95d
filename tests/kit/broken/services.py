"""Backends for a service, each with one mistake that is easy to make."""

import base64
import dataclasses
import os
import shutil
import subprocess
import time
from pathlib import Path
from unittest import mock

from hermes_sdk import BackendError, ConnectionLost, TerminalEnvironmentProvider
from tests.kit.broken.entry import Broken
from tests.kit.service import ACCEPTED, Calls, Client, Service, lose_an_answer
from tests.kit.sound import TOKEN, variant

DROPPING = {"drop_connection": lambda box: lose_an_answer(box.raw)}


def calls(**members):
    return variant(Service, environment=variant(Calls, **members))


def catching(kind, answer):
    """`answer(environment, command, timeout)` deals with one kind of the client's errors."""

    def call(self, command, timeout):
        try:
            return Calls.call(self, command, timeout)
        except kind:
            return answer(self, command, timeout)

    return calls(call=call)


def exit_1(self, command, timeout):
    return "API error", 1


def on_the_host(self, command, timeout):
    done = subprocess.run(["sh", "-c", command], input=b"", capture_output=True, env=self.scope.environ)
    return done.stdout, done.returncode


def untyped(self, command, timeout):
    raise BackendError("The request failed.")


def stays_broken(self, command, timeout):
    self.call = mock.Mock(side_effect=ConnectionLost("The client is closed."))
    return self.call()


def caching(make):
    """The provider's client comes from `make(provider, kept)`, where `kept` is shared by all profiles."""

    def provider():
        kept = {}
        return variant(Service, client=lambda self: make(self, kept))()

    return provider


def first_client(provider, kept):
    return kept.get("client") or kept.setdefault("client", Service.client(provider))


def first_region(provider, kept):
    region = kept.get("region") or kept.setdefault("region", provider.scope.settings["region"])
    return Client(provider.scope.secret(TOKEN), region)


def first_client_after_a_look(provider, kept):
    if not provider.scope.secret(TOKEN):
        raise BackendError("There is no token.")
    return kept.setdefault("client", Service.client(provider))


def one_global_key(provider, kept):
    client = kept.setdefault("client", Service.client(provider))
    client.token = provider.scope.secret(TOKEN)
    return client


def reads_os_environ():
    os.environ[TOKEN] = ACCEPTED
    return variant(Service, client=lambda self: Client(os.environ.get(TOKEN), ""))()


def token_as_argument(self):
    return ["env", f"CLIENT_TOKEN={self.scope.secret(TOKEN)}", *Service.launcher(self)]


def creating(**changes):
    def create_environment(self, **arguments):
        return Service.create_environment(self, **arguments | changes)

    return variant(Service, create_environment=create_environment)


def limited(limit):
    def call(self, command, timeout):
        if timeout > limit:
            raise BackendError(f"422: timeout must be at most {limit}")
        return Calls.call(self, command, timeout)

    return calls(call=call)


def client_timeout(self, command, timeout):
    """A default of 30 s, shortened. Only the long command meets it, so that load fails no other."""
    return Calls.call(self, command, 0.5 if "lasted" in command else timeout)


class SavesOnce(Calls):
    """Takes a snapshot only if there is none, and goes back to it."""

    def teardown(self):
        home, saved = (self.provider.disk(self.task_id) / name for name in ("home", "saved"))
        if not saved.exists():
            shutil.copytree(home, saved)
        shutil.rmtree(home)
        shutil.copytree(saved, home)
        super().teardown()


def replaces_a_running_sandbox():
    running = set()

    def create_environment(self, **arguments):
        if arguments["task_id"] in running:
            self.remove_sandbox(arguments["task_id"])
        running.add(arguments["task_id"])
        return Service.create_environment(self, **arguments)

    environment = variant(Calls, teardown=lambda self: running.discard(self.task_id))
    return variant(Service, create_environment=create_environment, environment=environment)()


def removes_by_prefix(self, task_id):
    for disk in self.scope.state_dir(self.name).glob(f"{task_id}*"):
        shutil.rmtree(disk)


def always_deletes(self):
    shutil.rmtree(self.provider.disk(self.task_id), ignore_errors=True)


def quotes_the_request(self, command, timeout):
    header = base64.b64encode(f"api:{self.client.token}".encode()).decode()
    raise BackendError(f"401 for the request with Authorization: Basic {header}")


def logs_requests(self, command, timeout):
    (self.scope.launch_dir / "debug.log").write_text(command)
    return Calls.call(self, command, timeout)


def logging_backend():
    provider = calls(call=logs_requests)()
    return provider.bind(dataclasses.replace(provider.scope, launch_dir=Path(os.environ["TMPDIR"])))


def saves_as_zip(self):
    home = self.provider.disk(self.task_id) / "home"
    archive = shutil.make_archive(str(home), "zip", home)
    shutil.rmtree(home)
    shutil.unpack_archive(archive, home)
    Calls.teardown(self)


def takes_any_error_for_404():
    """The service answers 409 for a sandbox that was stopped a second ago or more."""
    stopped = {}

    def create_environment(self, *, task_id, **arguments):
        # The first that comes back is spared, so that a slow machine cannot fail it for the wrong check.
        if task_id in list(stopped)[1:] and time.monotonic() - stopped[task_id] >= 1:
            self.remove_sandbox(task_id)
        return Service.create_environment(self, task_id=task_id, **arguments)

    environment = variant(Calls, teardown=lambda self: stopped.update({self.task_id: time.monotonic()}))
    return variant(Service, create_environment=create_environment, environment=environment)()


BROKEN = [
    Broken(
        "quotes its Basic header",
        "profiles.refusal_hides_credential",
        catching(PermissionError, quotes_the_request),
    ),
    Broken("logs into the user's directory", "project.left_alone", logging_backend),
    Broken(
        "mounts the user's directory with approvals off",
        "project.not_mounted_unguarded",
        variant(Service, options=lambda self: ["--bind", str(self.scope.launch_dir), "/workspace"]),
    ),
    Broken("saves its files as a zip", "persistence.exact", calls(teardown=saves_as_zip)),
    Broken(
        "replaces a sandbox that has been archived",
        "persistence.after_a_pause",
        takes_any_error_for_404,
        given={"long_command": 1},
    ),
    Broken(
        "lists only the first page",
        "persistence.many_listed",
        variant(Service, list_sandboxes=lambda self: Service.list_sandboxes(self)[:2]),
        given={"many_sandboxes": 3},
    ),
    Broken("deletes a persistent sandbox", "persistence.resumes", calls(teardown=always_deletes)),
    Broken(
        "deletes a persistent sandbox, and has no remove_sandbox",
        "persistence.resumes",
        variant(calls(teardown=always_deletes), remove_sandbox=TerminalEnvironmentProvider.remove_sandbox),
    ),
    Broken("saves its files only once", "persistence.resumes_again", variant(Service, environment=SavesOnce)),
    Broken("replaces a running sandbox", "persistence.joined", replaces_a_running_sandbox),
    Broken(
        "cuts names to 24 characters",
        "isolation.files",
        variant(Service, disk=lambda self, task_id: Service.disk(self, task_id[:24])),
    ),
    Broken(
        "removes by prefix", "isolation.survives_cleanup", variant(Service, remove_sandbox=removes_by_prefix)
    ),
    Broken("ignores the chosen directory", "environment.chosen_cwd", creating(cwd="~")),
    Broken("does not start where it says", "environment.default_cwd", creating(cwd="/")),
    Broken("takes no timeout above 120 s", "timeout.usual", limited(120)),
    Broken(
        "keeps its client's timeout",
        "timeout.long_command",
        calls(call=client_timeout),
        given={"long_command": 2},
    ),
    Broken("turns a 404 into exit 1", "outage.removed_is_an_error", catching(LookupError, exit_1)),
    Broken("does not tell a 404 apart", "outage.removed_is_recognised", catching(LookupError, untyped)),
    Broken("runs on the host after a 404", "outage.stays_off_the_host", catching(LookupError, on_the_host)),
    Broken(
        "turns a lost answer into exit 1",
        "outage.dropped_is_an_error",
        catching(ConnectionError, exit_1),
        given=DROPPING,
    ),
    Broken(
        "sends a command again",
        "outage.dropped_runs_once",
        catching(ConnectionError, Calls.call),
        given=DROPPING,
    ),
    Broken(
        "keeps a dead connection",
        "outage.dropped_recovers",
        catching(ConnectionError, stays_broken),
        given=DROPPING,
    ),
    Broken("reads its token from os.environ", "profiles.second_works", reads_os_environ),
    Broken("keeps the first profile's client", "profiles.second_is_read", caching(first_client)),
    Broken("keeps the first profile's region", "profiles.second_is_read", caching(first_region)),
    Broken(
        "looks at the token, and uses the first",
        "profiles.own_credentials",
        caching(first_client_after_a_look),
    ),
    Broken("sets its library's global key", "profiles.first_is_unharmed", caching(one_global_key)),
    Broken("turns a 401 into exit 1", "profiles.refusal_is_an_error", catching(PermissionError, exit_1)),
    Broken("does not tell a 401 apart", "profiles.refusal_is_typed", catching(PermissionError, untyped)),
    Broken(
        "runs on the host after a 401", "profiles.stays_off_the_host", catching(PermissionError, on_the_host)
    ),
    Broken(
        "passes its token as an argument",
        "secrets.not_in_host_arguments",
        variant(Service, launcher=token_as_argument),
    ),
]
