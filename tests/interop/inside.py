"""Runs in Hermes Agent's virtualenv, and calls its tools as a model would. Prints a JSON list of checks."""

import gzip
import json
import statistics
import sys
import threading
import time
from pathlib import Path

from hermes_cli.env_loader import load_hermes_dotenv
from hermes_cli.plugins import discover_plugins

load_hermes_dotenv()
discover_plugins()

from agent.terminal_env_registry import get_provider, plugin_backend_names  # noqa: E402
from gateway.media_fetch import fetch_remote_media  # noqa: E402
from tools import file_tools, terminal_tool_lifecycle  # noqa: E402
from tools.environments.local import LocalEnvironment  # noqa: E402
from tools.interrupt import set_interrupt  # noqa: E402
from tools.process_registry import process_registry  # noqa: E402
from tools.terminal_tool import terminal_tool  # noqa: E402

TEXT = "it's $HOME\n\tcafé `x`\n" + "filler\n" * 20_000
checks = []


def check(label, actual, expected):
    checks.append((label, actual == expected, f"expected {expected!r}, got {actual!r}"[:900]))


def terminal(command, **options):
    result = json.loads(terminal_tool(command, **options))
    return result.get("output") or result.get("error") or "", result.get("exit_code")


def use(backend, plugins):
    check("every plugin registers", plugin_backend_names(), sorted(plugins))
    check(
        "doctor rows",
        {name: bool(get_provider(name).doctor_checks()) for name in plugins},
        dict.fromkeys(plugins, True),
    )
    check("output and exit code", terminal("echo out; echo err >&2; (exit 3)"), ("out\nerr", 3))
    check("runs on this backend", terminal_tool_lifecycle.get_active_env("default").env_type, backend)
    check("exit does not end the session", [terminal("exit 4")[1], terminal("echo on")], [4, ("on", 0)])
    start, _ = terminal("pwd")
    terminal(f"mkdir -p '{backend} dir' && cd '{backend} dir' && export KEPT=yes")
    here = f"{start}/{backend} dir"
    check("cd and export stick", terminal("pwd; echo $KEPT"), (f"{here}\nyes", 0))
    check(
        "workdir lasts one call", [terminal("pwd", workdir="/usr"), terminal("pwd")], [("/usr", 0), (here, 0)]
    )
    check("a missing workdir runs nothing", terminal("echo ran", workdir="/nosuch")[1], 126)
    check("no credential is visible", terminal("env | grep t0ken | cut -d= -f1"), ("", 0))
    provider = get_provider(backend).for_flags()
    check(
        "the provider has its credential",
        provider.scope.secret(f"{backend.upper()}_TOKEN"),
        f"t0ken-{backend}",
    )
    if "region" in provider.scope.settings:
        check("a setting arrives", terminal(f"echo ${backend.upper()}_REGION"), ("off", 0))
    check("timeout", [terminal("sleep 100", timeout=2)[1], terminal("echo $KEPT")], [124, ("yes", 0)])

    stop = threading.Timer(2, set_interrupt, (True, threading.get_ident()))
    stop.start()
    check("interrupt", terminal("sleep 100")[1], 130)
    set_interrupt(False)

    terminal("set -u -o noclobber")
    path = f"{here}/a.txt"
    check("write_file", json.loads(file_tools.write_file_tool(path, TEXT)).get("error"), None)
    check("its stdin arrived whole", terminal("wc -c <a.txt"), (str(len(TEXT.encode())), 0))
    check(
        "patch",
        json.loads(file_tools.patch_tool(path=path, old_string="café", new_string="tea")).get("error"),
        None,
    )
    check(
        "read_file",
        "tea `x`" in json.loads(file_tools.read_file_tool(path, limit=3)).get("content", ""),
        True,
    )
    check("search", json.loads(file_tools.search_tool("tea", path=here)).get("total_count"), 1)
    check(
        "a missing file is an error", "error" in json.loads(file_tools.read_file_tool(f"{here}/nosuch")), True
    )

    if provider.is_remote:  # the agent reads a host's file by itself
        terminal("seq 30000 | gzip -n >~/report.gz; ln -sf report.gz ~/link.gz")
        terminal("mkdir -p ~/.aws; echo x >~/.aws/key")
        copy = fetch_remote_media("~/link.gz")
        check("an attachment arrives", copy and gzip.decompress(Path(copy).read_bytes())[-6:], b"30000\n")
        refused = fetch_remote_media("~/.aws/key")
        check("a credential is not attached", (terminal("cat ~/.aws/key"), refused), (("x", 0), None))

    job = json.loads(terminal_tool("sleep 1; echo done; exit 5", background=True))
    ended = process_registry.wait(job["session_id"], timeout=60)
    check("background job", ("done" in ended.get("output", ""), ended.get("exit_code")), (True, 5))


def come_back(backend, plugins):
    check("files last into the next process", terminal(f"grep -c tea '{backend} dir/a.txt'"), ("1", 0))
    speed()


def speed():
    """Takes turns with the agent's own local backend, so that a busy machine slows both."""
    times = {terminal_tool_lifecycle.get_active_env("default"): [], LocalEnvironment(): []}
    outputs = set()
    for _ in range(40):
        for environment, taken in times.items():
            began = time.perf_counter()
            outputs.add(
                environment.execute("echo hi", cwd=environment.cwd, bounded_capture=True)["output"].strip()
            )
            taken.append(time.perf_counter() - began)
    ours, local = (statistics.median(taken) * 1000 for taken in times.values())
    check(
        f"warm `echo hi`: {ours:.2f} ms, {ours / local:.3f}x the agent's local ({local:.1f} ms)",
        outputs,
        {"hi"},
    )


if __name__ == "__main__":
    backend, *plugins, stage = sys.argv[1:]
    try:
        {"use": use, "return": come_back}[stage](backend, plugins)
    finally:
        terminal_tool_lifecycle.cleanup_all_environments()
    print(json.dumps(checks))
