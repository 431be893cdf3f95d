"""Bare environments with faults that the SDK's wrapper hides, and that a session's first commands meet."""

from tests.kit.broken.entry import Broken, distorting, executing
from tests.kit.sound import Duck


def with_output(change):
    return distorting(lambda result: result | {"output": change(result["output"])}, Duck)


def when_plain(change):
    """These faults would break the wrapper too, and every check with it."""

    def execute(real, command, timeout, **options):
        return real(command if "hs_tag" in command else change(command), timeout)

    return executing(execute, Duck)


def retrying(codes):
    def execute(real, command, timeout, **options):
        result = real(command, timeout)
        return real(command, timeout) if result["exit_code"] in codes else result

    return executing(execute, Duck)


BROKEN = [
    Broken(
        "drops what is not ASCII",
        "environment.unicode",
        with_output(lambda text: text.encode("ascii", "ignore").decode()),
    ),
    Broken("quotes with double quotes", "plain.quotes", when_plain(lambda command: f'sh -c "{command}"')),
    Broken("strips its output", "environment.whitespace", with_output(str.strip)),
    Broken(
        "sends commands as ASCII",
        "plain.unicode",
        when_plain(lambda command: command.encode("ascii", "replace").decode()),
    ),
    Broken("drops invalid bytes", "plain.invalid_utf8", with_output(lambda text: text.replace("\ufffd", ""))),
    Broken("expands tabs", "plain.whitespace", with_output(str.expandtabs)),
    Broken(
        "knows only success and failure",
        "plain.failure",
        distorting(lambda r: r | dict.fromkeys(("exit_code", "returncode"), min(r["exit_code"], 1)), Duck),
    ),
    Broken("cuts long output silently", "plain.many_lines", with_output(lambda text: text[:65_536])),
    Broken("answers every prompt", "plain.no_input", when_plain(lambda command: f"echo y | {command}")),
    Broken("retries a failure", "plain.runs_once", retrying({1})),
    Broken("retries a timeout", "plain.timeout", retrying({124})),
]
