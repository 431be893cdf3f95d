"""Every check can fail: each broken backend fails the checks it names, and together they name them all."""

import sys

import pytest

from hermes_sdk.testing.checks import CHECKS, provider
from hermes_sdk.testing.runner import Runner
from hermes_sdk.testing.trial import PATIENCE, Trial
from tests.kit.broken import CATALOGUE, packages
from tests.kit.broken.entry import rewriting
from tests.kit.sound import PARALLEL, TOKEN, BusyboxJail, Duck, Host, Jail, variant

BY_ID = {check.id: check for check in CHECKS}


@pytest.fixture(autouse=True)
def _contained_and_quick(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # Some are too broken to remove the kit's files.
    monkeypatch.setenv(TOKEN, "")  # so that it is restored, since one sets it
    monkeypatch.delenv(TOKEN)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(provider, "QUICK_SECONDS", 0.1)


def run(make, check_id, patience=PATIENCE, **given):
    trial = Trial(make(), patience=patience, **given)
    try:
        return Runner(trial, "full").run(BY_ID[check_id])
    finally:
        trial.close()


def faults():
    """The first of each group of checks is quick."""
    groups = set()
    for broken in CATALOGUE:
        for check_id in broken.trips.split():
            group = check_id.partition(".")[0]
            marks = [pytest.mark.slow] if group in groups else []
            groups.add(group)
            yield pytest.param(broken, check_id, id=f"{check_id}: {broken.fault}", marks=marks)


@pytest.mark.parametrize(("broken", "check_id"), list(faults()))
def test_a_broken_backend_fails_its_check(broken, check_id):
    outcome = run(broken.make, check_id, 2 if broken.hangs else PATIENCE, **broken.given)

    assert outcome.status == ("lacking" if outcome.check.level == "advice" else "failed")
    # A backend that runs nothing would fail every check, and prove none.
    assert not outcome.blocked, outcome.detail
    assert all(f"{part}: " in outcome.detail for part in ("Expected", "Happened", "Fix"))


def test_every_check_has_a_backend_that_fails_it():
    assert {check_id for broken in CATALOGUE for check_id in broken.trips.split()} == set(BY_ID)


def test_there_are_enough_checks_and_no_two_alike():
    assert len(CHECKS) >= 120
    assert len(BY_ID) == len({check.title for check in CHECKS}) == len(CHECKS)


@pytest.mark.parametrize("check_id", [name for name in BY_ID if name.startswith(("manifest.", "packaging."))])
def test_the_distribution_that_the_broken_ones_vary_is_sound(check_id):
    assert run(packages.installed(), check_id).status == "passed"


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (BusyboxJail, "Put perl in the image"),
        (variant(Host, environment=Duck), "If a second call can run during the first, declare"),
        (variant(rewriting(str), capabilities=PARALLEL), "overrides `execute`. Move that code"),
    ],
    ids=["no perl", "calls", "override"],
)
def test_a_backend_that_takes_turns_is_told_why_and_fails_no_level(make, remedy):
    outcome = run(make, "parallel.no_turns")

    assert outcome.status == "lacking"
    assert remedy in outcome.detail


@pytest.mark.slow
@pytest.mark.parametrize("check_id", [name for name in BY_ID if name.startswith("parallel.")])
@pytest.mark.parametrize("environment", [Host.environment, Duck], ids=["stream", "calls"])
def test_a_true_declaration_is_checked_and_passes(environment, check_id):
    assert run(variant(Host, environment=environment, capabilities=PARALLEL), check_id).status == "passed"


def test_one_stream_into_a_sandbox_with_perl_takes_no_turns():
    assert run(Jail, "parallel.no_turns").status == "passed"
