"""One contestant in a process of its own. It reads a trial on each line of its input, and answers in JSON.

The peers run this file in their own virtualenvs, so it imports nothing of ours until it is asked to.
"""

import asyncio
import json
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor


class BashC:
    def run(self, command):
        return subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout

    def close(self):
        pass


class Floor:
    """A bare bash on two pipes, with a sentinel. It has no timeout, and dies on `exit`."""

    def __init__(self):
        self.bash = subprocess.Popen(["bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def run(self, command):
        self.bash.stdin.write(f"{command}\necho -n @END@\n".encode())
        output = b""
        while not output.endswith(b"@END@"):
            output += self.bash.stdout.read(65536)
        return output[:-5].decode()

    def close(self):
        self.bash.communicate()


class Ours:
    def __init__(self):
        from hermes_core import open_session

        self.session = open_session()

    def run(self, command):
        return self.session.run(command).output

    def close(self):
        self.session.close()


class HermesAgent:
    def __init__(self):
        from tools.environments.local import LocalEnvironment

        self.environment = LocalEnvironment(timeout=120)

    def run(self, command):
        return self.environment.execute(command)["output"]

    def close(self):
        self.environment.cleanup()


class SweRex:
    def __init__(self):
        from swerex.runtime import abstract, local

        self.loop, self.runtime, self.action = (
            asyncio.new_event_loop(),
            local.LocalRuntime(),
            abstract.BashAction,
        )
        request = abstract.CreateBashSessionRequest(startup_timeout=60)
        self.loop.run_until_complete(self.runtime.create_session(request))

    def run(self, command):
        action = self.action(command=command, check="silent", timeout=5)
        return self.loop.run_until_complete(self.runtime.run_in_session(action)).output

    def close(self):
        self.loop.run_until_complete(self.runtime.close())


KINDS = {"bash -c": BashC, "floor": Floor, "ours": Ours, "hermes-agent": HermesAgent, "SWE-ReX": SweRex}
LAST_WORDS = {"echo hi": ["hi"], "seq 1000": ["1000"], "/bin/true": [], "cd . && x=1 && echo hi": ["hi"]}


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def checked(shell, command):
    if (output := shell.run(command)).split()[-1:] != LAST_WORDS[command]:
        raise SystemExit(f"`{command}` printed {output!r}")


class Trials:
    """Each gives seconds."""

    def __init__(self, kind):
        self.kind = kind
        self.shell = kind()
        checked(self.shell, "echo hi")

    def warm(self, command, count):
        return [timed(lambda: checked(self.shell, command)) for _ in range(count)]

    def once(self, command):
        """Gives the output too, for the caller to compare. A shell that fails is replaced."""
        began = time.perf_counter()
        try:
            output = self.shell.run(command)
        except Exception as error:
            self.shell = self.kind()
            return [0, repr(error)]
        return [time.perf_counter() - began, output]

    def start(self, closing):
        began = time.perf_counter()
        shell = self.kind()
        checked(shell, "echo hi")
        answered = time.perf_counter()
        shell.close()
        return [(time.perf_counter() if closing else answered) - began]

    def crowd(self, sessions, count):
        """Per command, with every session on a thread of its own."""
        shells = [self.kind() for _ in range(sessions)]
        with ThreadPoolExecutor(sessions) as pool:

            def everyone(times):
                return list(pool.map(lambda shell: [checked(shell, "echo hi") for _ in range(times)], shells))

            everyone(1)
            elapsed = timed(lambda: everyone(count))
        for shell in shells:
            shell.close()
        return [elapsed / (sessions * count)]

    def flood(self, size):
        command = f"yes | head -c {size}"

        def through_a_pipe():
            with subprocess.Popen(["bash", "-c", command], stdout=subprocess.PIPE, bufsize=0) as process:
                assert sum(map(len, iter(lambda: process.stdout.read(65536), b""))) == size

        def through_us():
            assert self.shell.session.run(command).total_bytes == size

        return [timed(through_us if self.kind is Ours else through_a_pipe)]

    def peak_megabytes(self):
        return [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    trials = Trials(KINDS[sys.argv[1]])
    print("[]", file=answers, flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(trials, name)(*arguments)), file=answers, flush=True)
    trials.shell.close()
