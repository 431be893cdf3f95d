"""The parts of `hermes_sdk.cloud` and `hermes_sdk.host` one by one, as a vendor meets them in the docs."""

import ast
import asyncio
import http.server
import re
import sys
import threading
from importlib import import_module
from types import SimpleNamespace

import pytest

from hermes_sdk import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    Cancelled,
    FileError,
    InputError,
    ProviderScope,
    QuotaError,
    RateLimited,
    SandboxGone,
    awaited,
)
from hermes_sdk._waiting import Waiting
from hermes_sdk.cloud import (
    KeptSandboxes,
    Lease,
    ReconnectingStream,
    RemoteProcess,
    Service,
    ServiceFailure,
    sandbox_name,
)
from hermes_sdk.host import install_command
from tests.cloud import mybox
from tests.kit.sound import variant
from tests.support.machine import REPO, wait_until, write
from tests.vendor.test_async import PATIENCE, Stuck

pytestmark = pytest.mark.usefixtures("quick_retries")


def example(page, number):
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (REPO / "docs" / page).read_text(), re.DOTALL)[number], names)
    return names


@pytest.fixture
def server():
    """Answers with its `statuses`, one by one, and then with 200."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
            self.end_headers()
            self.wfile.write(b"ok")

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return example("cloud-backends.md", 0)["api"]


@pytest.mark.parametrize(
    ("method", "status", "error", "requests"),
    [
        ("GET", 401, AuthenticationError, 1),
        ("GET", 402, QuotaError, 1),
        ("GET", 404, SandboxGone, 1),
        ("GET", 422, BackendError, 1),
        ("GET", 503, BackendUnavailable, 4),
        ("POST", 503, BackendUnavailable, 1),
        ("POST", 429, RateLimited, 4),
    ],
)
def test_a_failure_is_typed_and_retried_only_where_that_is_safe(api, server, method, status, error, requests):
    server.statuses = [status] * 9
    with pytest.raises(BackendError, match=f"^Mybox .*{status}") as raised:
        api(method, server.url)
    assert (type(raised.value), bool(raised.value.hint), server.requests) == (error, True, requests)
    assert ("may have been carried out" in raised.value.message) == ((method, status) == ("POST", 503))


def test_a_failure_that_passes_is_not_seen(api, server):
    server.statuses = [503, 429, 500]
    assert api("GET", server.url) == b"ok"


@pytest.mark.parametrize(
    ("failure", "repeatable", "attempts"), [("outage", False, 1), ("outage", True, 4), ("rate", False, 4)]
)
def test_a_coroutine_is_retried_by_the_same_rule(failure, repeatable, attempts):
    made = []

    async def request():
        made.append(1)
        raise ServiceFailure(failure, "try later")

    with pytest.raises(BackendError, match="try later"):
        asyncio.run(Service("Mybox").acall(request, repeatable=repeatable))
    assert len(made) == attempts


def limited(retry_after, place):
    """A rate limit as a vendor raises it, as urllib does, or as httpx does."""
    if place == "argument":
        return ServiceFailure("rate", "slow down", retry_after=retry_after)
    error = OSError("slow down")
    error.response = SimpleNamespace()
    (error if place == "error" else error.response).headers = {"retry-after": retry_after}
    return error


@pytest.mark.parametrize("place", ["argument", "error", "response"])
@pytest.mark.parametrize(
    ("retry_after", "expected", "hint"),
    [
        ("7", [7, 7, 7], "Wait a minute"),
        (1.5, [1.5, 2, 3], "Wait a minute"),
        ("120", [], "Try again in 120 seconds"),
        ("Fri, 31 Dec 2999 23:59:59 GMT", [], "Try again in"),
        *(
            (odd, [1, 2, 3], "Wait a minute")
            for odd in ("Sun, 06 Nov 1994 08:49:37 GMT", "soon", "-1", "nan")
        ),
    ],
)
def test_a_pause_is_as_long_as_the_service_asks(monkeypatch, place, retry_after, expected, hint):
    pauses = []
    monkeypatch.setattr("hermes_sdk.cloud.service.PAUSES", (1, 2, 3))
    monkeypatch.setattr("hermes_sdk.cloud.service.pause", pauses.append)

    def request():
        raise limited(retry_after, place)

    with pytest.raises(RateLimited) as raised:
        Service("Mybox", lambda error: "rate").call(request)
    assert pauses == expected and raised.value.hint.startswith(hint)


@pytest.mark.parametrize("error", [KeyError("bug"), FileError("no such file"), BackendUnavailable("typed")])
def test_a_bug_and_a_typed_error_pass_unchanged_and_are_not_retried(error):
    service = Service("Mybox", lambda error: None if isinstance(error, KeyError) else "outage")
    made = []

    def request():
        made.append(1)
        raise error

    with pytest.raises(type(error)) as raised:
        service.call(request, repeatable=True)
    assert (raised.value, made) == (error, [1])


def test_a_lease_warns_once_for_each_run_of_failures_and_ends_with_the_sandbox():
    outcomes = [OSError("first"), OSError("second"), None, OSError("third"), SandboxGone("gone"), None]
    warnings = []

    def renew():
        if error := outcomes.pop(0):
            raise error

    lease = Lease(0.01, renew, warnings.append)
    wait_until(lambda: len(outcomes) <= 1)
    lease.release()
    assert (re.findall(r"first|second|third", " ".join(warnings)), outcomes) == (["first", "third"], [None])


def test_a_renewal_that_hangs_is_given_up_with_a_warning(monkeypatch):
    monkeypatch.setattr("hermes_sdk.cloud.lease.LEAST_PATIENCE_SECONDS", 0)
    warnings = []
    lease = Lease(0.01, Stuck(), warnings.append)
    wait_until(lambda: warnings)
    lease.release()
    assert "could not be kept alive" in warnings[0]


def test_a_release_cancels_the_renewal_under_way_and_warns_of_nothing(monkeypatch):
    monkeypatch.setattr("hermes_sdk.cloud.lease.LEAST_PATIENCE_SECONDS", 3600)
    stuck, warnings = Stuck(), []
    lease = Lease(0.01, stuck, warnings.append)
    assert stuck.begun.wait(PATIENCE)
    lease.release()
    assert (stuck.unwound.wait(PATIENCE), warnings) == (True, [])


def test_a_release_from_a_coroutine_is_refused_since_it_would_wait_for_its_own_loop():
    async def teardown():
        Lease(0, print, print).release()

    with pytest.raises(InputError, match="to_thread"):
        awaited(teardown())


def stream_of(follow):
    return ReconnectingStream(Service("Mybox"), RemoteProcess(follow, print, print), lambda: True)


def test_follow_may_be_a_coroutine_that_returns_any_async_iterable():
    class Body:
        async def __aiter__(self):
            yield b"output"

    async def follow():
        return Body()

    stream = stream_of(follow)
    assert [stream.read(), stream.read()] == [b"output", b""]


def test_output_that_is_given_up_between_two_pieces_closes_its_connection():
    closed, cancel = threading.Event(), threading.Event()

    async def output():
        try:
            yield b"first"
        finally:
            await asyncio.sleep(0)
            closed.set()

    kept = output()  # so that the garbage collector cannot be what closes it
    stream = stream_of(lambda: kept)
    assert stream.read() == b"first"
    cancel.set()
    with Waiting(cancel), pytest.raises(Cancelled):
        stream.read()
    assert closed.wait(PATIENCE)


def test_long_ids_that_differ_at_the_end_get_different_short_names():
    names = {sandbox_name("hermes-" + "x" * 300 + end) for end in "abA"}
    assert [bool(re.fullmatch(r"[a-z0-9-]{1,40}", name)) for name in names] == [True] * 3


def test_a_replaced_sandbox_is_noticed_unless_it_was_forgotten(tmp_path):
    seen = [KeptSandboxes(tmp_path).replaced("../box", each) for each in ("one", "one", "two", "two")]
    KeptSandboxes(tmp_path).forget("../box")
    assert [*seen, KeptSandboxes(tmp_path).replaced("../box", "three")] == [False, False, True, False, False]
    assert [path.parent.name for path in tmp_path.rglob("*.json")] == ["kept"]


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2, "storage_id": "old"}'])
def test_a_record_that_cannot_be_read_claims_no_loss(tmp_path, text):
    write(tmp_path / "kept/box.json", text)
    assert [KeptSandboxes(tmp_path).replaced("box", each) for each in ("one", "two")] == [False, True]


class TestTheWholeBackendOfTheDocs:
    @pytest.fixture
    def world(self, monkeypatch, tmp_path):
        monkeypatch.setitem(sys.modules, "mybox", mybox)
        monkeypatch.setattr(mybox, "world", mybox.World(tmp_path))
        yield mybox.world
        assert mybox.world.open_clients == 0

    @pytest.fixture
    def backend(self, world, tmp_path):
        scope = ProviderScope(home=tmp_path / "home", secret={"MYBOX_TOKEN": mybox.TOKEN}.get)
        return example("cloud-backends.md", 1)["MyboxProvider"]().bind(scope)

    def run(self, backend, command, **config):
        environment = backend.create_environment(cwd="~", timeout=60, task_id="t", container_config=config)
        try:
            return environment.execute(command)
        finally:
            environment.cleanup()

    def test_it_keeps_files_and_follows_output_through_cuts(self, backend, world):
        self.run(backend, "seq 50000 > file")
        result = self.run(backend, "cat file | tail -n 2")
        assert (result["output"], result["notices"], world.cuts > 1) == ("49999\n50000\n", [], True)
        assert [(each.task_id, each.state) for each in backend.list_sandboxes()] == [("t", "stopped")]
        backend.remove_sandbox("t")
        assert not world.boxes

    def test_it_destroys_a_sandbox_that_is_not_persistent(self, backend, world):
        assert self.run(backend, "echo hi", container_persistent=False)["output"] == "hi\n"
        assert not world.boxes

    def test_it_renews_its_sandbox(self, backend, world):
        backend.lease_seconds = 1
        environment = backend.create_environment(cwd="~", timeout=60)
        wait_until(lambda: world.renewals > 1)
        environment.cleanup()

    def test_it_gives_up_a_renewal_that_hangs(self, backend, monkeypatch):
        monkeypatch.setattr("hermes_sdk.cloud.lease.LEAST_PATIENCE_SECONDS", 0)
        monkeypatch.setattr(mybox.Box, "set_lifetime", Stuck())
        backend.lease_seconds = 1
        environment = backend.create_environment(cwd="~", timeout=60)
        wait_until(lambda: "kept alive" in " ".join(environment.execute("true")["notices"]))
        environment.cleanup()

    def test_it_renews_a_sandbox_whose_resumption_seemed_to_fail(self, backend, world, monkeypatch):
        async def starts_and_fails(box, lifetime):
            box.running = True
            raise mybox.Error(422)

        backend.lease_seconds = 1
        environment = backend.create_environment(cwd="~", timeout=60)
        environment.sandbox.box.running = False
        monkeypatch.setattr(mybox.Box, "start", starts_and_fails)
        with pytest.raises(BackendError, match="refused"):
            environment.execute("true")
        before = world.renewals
        assert environment.execute("true")["exit_code"] == 0
        wait_until(lambda: world.renewals > before)
        environment.cleanup()

    def test_its_credentials_and_its_fit_may_be_async(self, backend):
        async def credentials(self):
            return {"MYBOX_TOKEN": mybox.TOKEN}

        async def fit(self, request):
            return request

        other = variant(type(backend), credentials=credentials, fit=fit)().bind(backend.scope)
        assert self.run(other, "echo hi")["output"] == "hi\n"

    def test_it_tells_of_a_sandbox_that_the_service_deleted(self, backend, world):
        self.run(backend, "true")
        world.boxes.clear()
        assert "without those files" in " ".join(self.run(backend, "true")["notices"])

    def test_it_runs_where_the_profile_cannot_be_written_and_says_what_that_costs(self, backend):
        write(backend.scope.home, "a file in the way")
        result = self.run(backend, "echo hi")
        assert (result["output"], "would go unnoticed" in " ".join(result["notices"])) == ("hi\n", True)

    @pytest.mark.parametrize(("token", "said"), [("", "needs MYBOX_TOKEN"), ("wrong", "rejected")])
    def test_it_reports_a_missing_or_wrong_token(self, backend, tmp_path, token, said):
        other = backend.bind(ProviderScope(home=tmp_path, secret={"MYBOX_TOKEN": token}.get))
        assert (other.strip_env_keys, other.is_available()) == ({"MYBOX_TOKEN"}, bool(token))
        with pytest.raises(AuthenticationError, match=said):
            self.run(other, "true")


def test_the_example_of_the_host_helpers_waits_for_its_client(tmp_path):
    script = f'#!/bin/sh\n[ -e "{tmp_path}/$2" ] && echo ready; : > "{tmp_path}/$2"\n'
    write(tmp_path / "mybox", script).chmod(0o755)
    wait_until_ready = example("host-helpers.md", 0)["wait_until_ready"]
    wait_until_ready("box", ProviderScope(environ={"PATH": str(tmp_path)}))
    assert (tmp_path / "box").exists()
    with pytest.raises(BackendUnavailable, match="Cannot start mybox"):
        wait_until_ready("box", ProviderScope(environ={"PATH": str(tmp_path / "nothing")}))


def test_an_extra_of_a_plugin_from_a_registry_is_installed_by_name():
    assert install_command("gpu", "hermes-backend-mybox").endswith(" 'hermes-backend-mybox[gpu]'")


@pytest.mark.parametrize(("module", "page"), [("cloud", "cloud-backends.md"), ("host", "host-helpers.md")])
def test_every_public_name_is_on_its_page(module, page):
    text = (REPO / "docs" / page).read_text()
    assert not [name for name in import_module(f"hermes_sdk.{module}").__all__ if f"`{name}" not in text]


def test_built_ins_and_examples_take_only_exported_names_from_the_sdk():
    """import-linter sees modules, and not the names that are taken from them."""
    files = [*(REPO / "hermes_core/backends").rglob("*.py"), *REPO.glob("examples/*/src/**/*.py")]
    taken = {
        (node.module, alias.name)
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "hermes_sdk"
        for alias in node.names
    }
    assert ("hermes_sdk.cloud", "CloudProvider") in taken
    assert not [(module, name) for module, name in taken if name not in import_module(module).__all__]
