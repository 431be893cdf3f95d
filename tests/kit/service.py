"""A correct one-shot backend for a stand-in service, which checks a token and can lose an answer."""

import subprocess

from hermes_sdk import AuthenticationError, ConnectionLost, OneShotEnvironment, ProviderScope, SandboxGone
from tests.kit.sound import TOKEN, Jail

ACCEPTED = "the-only-accepted-token"


class Client:
    """The vendor's library. Each call enters the sandbox's disk anew."""

    def __init__(self, token, region):
        self.token, self.region, self.answers_to_lose = token, region, 0

    def accepts(self):
        return self.token == ACCEPTED

    def execute(self, prefix, disk, command, timeout):
        if not self.accepts():
            raise PermissionError("401")
        if not disk.exists():
            raise LookupError("404")
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([*prefix, "sh", "-c", command], timeout=timeout, **streams)
        if self.answers_to_lose:
            self.answers_to_lose -= 1
            raise ConnectionResetError("reset by peer")
        return done.stdout, done.returncode


class Calls(OneShotEnvironment):
    def __init__(self, *, prefix, **options):
        super().__init__(**options)
        self.prefix = prefix

    def call(self, command, timeout):
        return self.client.execute(self.prefix, self.provider.disk(self.task_id), command, timeout)

    def run(self, command, timeout):
        try:
            return self.call(command, timeout)
        except PermissionError as error:
            raise AuthenticationError("The token was rejected.") from error
        except LookupError as error:
            raise SandboxGone("The sandbox is gone.") from error
        except ConnectionError as error:
            raise ConnectionLost("The answer was lost.") from error

    def teardown(self):
        if not self.persistent:
            self.provider.remove_sandbox(self.task_id)


class Service(Jail):
    environment = Calls
    scope = property(lambda self: self._scope or self.unbound_scope())

    def unbound_scope(self):
        return ProviderScope(settings={"region": "north"}, secret={TOKEN: ACCEPTED}.get)

    def client(self):
        return Client(self.scope.secret(TOKEN), self.scope.settings["region"])

    def create_environment(self, **arguments):
        environment = super().create_environment(**arguments)
        environment.client = self.client()
        return environment


def lose_an_answer(environment):
    environment.client.answers_to_lose = 1
