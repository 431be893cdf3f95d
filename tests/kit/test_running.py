"""How a run treats hangs, sandboxes, credentials and pytest's fixtures."""

import os
import subprocess
import sys
import tempfile
import threading

import pytest

from hermes_sdk import AuthenticationError, InputError, ProviderScope
from hermes_sdk.testing.checks import CHECKS
from hermes_sdk.testing.runner import Runner, validate
from hermes_sdk.testing.trial import Trial
from tests.kit.broken.entry import executing, raising
from tests.kit.sound import TOKEN, Host, Jail, Shell, variant
from tests.support.machine import REPO, write


def run(provider, *prefixes, **options):
    trial = Trial(provider, **options)
    runner = Runner(trial)
    try:
        return {check.id: runner.run(check) for check in CHECKS if check.id.startswith(prefixes)}, trial
    finally:
        trial.close()


def counting(base, created):
    def create_environment(self, **arguments):
        created.append(arguments["task_id"])
        return base.create_environment(self, **arguments)

    return variant(base, create_environment=create_environment)()


def test_a_hang_fails_its_check_and_the_run_goes_on():
    never = threading.Event()

    def execute(real, command, timeout, **options):
        if command == "(exit 124)":
            never.wait()
        return real(command, timeout, **options)

    outcomes, _ = run(executing(execute)(), "exit.", patience=2)

    assert [name for name, outcome in outcomes.items() if outcome.status != "passed"] == ["exit.own_124"]
    assert "hung" in outcomes["exit.own_124"].detail


def test_checks_share_one_sandbox():
    created = []

    outcomes, _ = run(counting(Host, created), "exit.", "command.", "stdin.", "bytes.", "state.", "files.")

    assert {outcome.status for outcome in outcomes.values()} == {"passed"}
    assert len(created) == 1


def test_a_backend_that_cannot_start_is_tried_once_and_fails_every_check_that_needs_it(monkeypatch):
    monkeypatch.setenv(TOKEN, "a-real-token")
    created = []
    refusing = variant(Host, create_environment=raising(AuthenticationError("a-real-token was rejected")))

    outcomes, _ = run(counting(refusing, created), "exit.", "cleanup.repeated", "isolation.state")

    assert len(created) == 1
    assert {outcome.status for outcome in outcomes.values()} == {"failed"}
    assert all(f"[{TOKEN}] was rejected" in outcome.detail for outcome in outcomes.values())


@pytest.mark.slow
@pytest.mark.parametrize("base", [Host, Jail])
def test_a_run_leaves_nothing_behind(tmp_path, monkeypatch, base):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    provider = base().bind(ProviderScope())
    environ = dict(os.environ)

    _, trial = run(provider, "files.tree", "flags.", "secrets.", "isolation.", "persistence.", "jobs.output")

    assert (list(tmp_path.iterdir()), provider.list_sandboxes(), trial.problems) == ([], [], [])
    assert os.environ == environ


def test_a_sandbox_that_could_not_be_cleaned_up_is_named():
    stuck = variant(Shell, teardown=raising(RuntimeError("503")))

    _, trial = run(variant(Host, environment=stuck)(), "exit.zero")

    (problem,) = trial.problems
    assert "hermes-kit-" in problem
    assert "503" in problem


@pytest.mark.parametrize(
    "expected", [{"exit.one": " "}, {"exit.one": None}, {"exit.nosuch": "why"}, ["exit.one"]]
)
def test_an_expected_failure_needs_a_real_check_and_a_reason(expected):
    with pytest.raises(InputError):
        validate(CHECKS, "auto", expected)


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["function", "class", "session"])
def test_each_provider_of_a_fixture_has_one_sandbox_that_ends_before_the_fixture_does(machine, scope):
    write(
        machine.work / "test_vendor.py",
        f"""
        import pytest
        from hermes_sdk.testing import ProviderConformance
        from tests.kit.sound import Shell, Host, variant

        @pytest.fixture(scope="{scope}", params=["good", "Bad Name"])
        def provider(request):
            environment = variant(Shell, teardown=lambda self: print("<sandbox ends>"))
            yield variant(Host, name=request.param, environment=environment, description=None)()
            print("<fixture ends>")

        class TestBoth(ProviderConformance):
            expected_failures = {{"provider.descriptions": "not written yet"}}
        """,
    )
    selection = "exit.one or exit.zero or descriptions or (provider.name and not reserved)"

    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-s", "-k", selection],
        env={**os.environ, "PYTHONPATH": str(REPO)},
        capture_output=True,
        text=True,
    )

    assert "1 failed, 5 passed" in done.stdout, done.stdout
    assert "2 xfailed" in done.stdout
    assert "Happened: 'Bad Name'" in done.stdout
    assert done.stdout.count("<sandbox ends>") == 2
    assert done.stdout.index("<sandbox ends>") < done.stdout.index("<fixture ends>")
