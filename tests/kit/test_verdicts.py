"""The kit is fair to correct backends, names one cause once, and says what it did not try."""

import uuid

import pytest

from hermes_core.policy import identity
from hermes_sdk import BackendError, Traits, Unsupported
from hermes_sdk.testing.trial import new_task_id
from tests.kit.broken.bare import with_output
from tests.kit.broken.entry import executing, rewriting
from tests.kit.broken.services import DROPPING, always_deletes, calls
from tests.kit.service import Client, Service
from tests.kit.sound import Jail, variant
from tests.kit.test_running import run

SERVICE_CHECKS = (
    "outage.",
    "profiles.",
    "persistence.",
    "isolation.",
    "timeout.long",
    "timeout.usual",
    "project.",
)


def statuses(outcomes):
    return {outcome.status for outcome in outcomes.values()}


@pytest.mark.slow
def test_a_correct_service_passes_all_that_the_careless_ones_fail():
    outcomes, trial = run(
        Service(),
        *SERVICE_CHECKS,
        "environment.default",
        "environment.chosen",
        long_command=1,
        many_sandboxes=3,
        **DROPPING,
    )

    assert {name: outcome.detail for name, outcome in outcomes.items() if outcome.status != "passed"} == {}
    assert trial.problems == []


def test_what_needs_the_vendors_help_is_reported_as_not_tried():
    outcomes, _ = run(Jail(), "timeout.long", "outage.dropped", "profiles.own", "plain.quotes")

    assert statuses(outcomes) == {"skipped"}
    assert [name for name, outcome in outcomes.items() if not outcome.not_tried] == ["plain.quotes"]


@pytest.mark.slow
def test_a_backend_that_needs_no_credential_is_not_blamed_for_taking_a_wrong_one():
    free = variant(Service, client=lambda self: Client(Service().scope.secret("KIT_TEST_TOKEN"), ""))

    outcomes, _ = run(free(), "profiles.")

    assert "failed" not in statuses(outcomes)


def test_a_stand_in_that_takes_any_token_is_not_taken_for_a_kept_credential(monkeypatch):
    monkeypatch.setattr(Client, "accepts", lambda self: bool(self.token))

    assert run(Service(), "profiles.own")[0]["profiles.own_credentials"].not_tried


def tells(scope):
    scope.notify("This service cannot honour terminal.container_persistent.")


def refuses(scope):
    raise Unsupported("This service keeps no files.")


@pytest.mark.parametrize("admit", [tells, refuses])
def test_a_backend_that_admits_that_it_keeps_nothing_is_not_failed_for_it(admit):
    def create_environment(self, **arguments):
        if arguments["container_config"]["container_persistent"]:
            admit(self.scope)
        return Service.create_environment(self, **arguments)

    honest = variant(calls(teardown=always_deletes), create_environment=create_environment)

    assert statuses(run(honest(), "persistence.resumes", "persistence.joined")[0]) == {"skipped"}


def test_the_kits_ids_are_as_long_as_the_cores():
    traits = Traits(session_isolated_when_nonpersistent=True)
    longest = identity.task_id(identity.profile_identity("a", 0, "b"), "c", traits, persistent=False)

    assert len(new_task_id()) >= len(longest)


@pytest.mark.slow
def test_a_tmp_that_lasts_one_command_is_no_reason_to_fail_every_check():
    forgetful = variant(Service, options=lambda self: ["--tmpfs", "/tmp"])

    outcomes = run(forgetful(), "exit.", "state.cd", "state.export")[0]

    assert statuses(outcomes) == {"passed"}, [outcome.detail for outcome in outcomes.values()]


def test_a_sandbox_that_keeps_no_file_is_told_so_once():
    forgetful = variant(Service, options=lambda self: ["--tmpfs", "/tmp", "--tmpfs", "/home"])

    first, *others = run(forgetful(), "exit.", "files.")[0].values()

    assert "Run all of an environment's commands in one sandbox" in first.detail
    assert {outcome.same_cause_as for outcome in others} == {first.check.id}
    assert not any("Fix" in outcome.detail for outcome in others)


def test_one_error_in_several_checks_is_explained_once_and_with_its_own_remedy():
    def execute(real, command, timeout, **options):
        if options.get("stdin_data"):
            raise BackendError(f"Request {uuid.uuid4()} was too large.", hint="Ask for a higher limit.")
        return real(command, timeout, **options)

    first, *others = run(executing(execute)(), "stdin.text", "stdin.binary", "stdin.large")[0].values()

    assert first.detail.endswith("Fix: Ask for a higher limit.")
    assert [outcome.same_cause_as for outcome in others] == ["stdin.text"] * 2


@pytest.mark.slow
def test_a_sandbox_whose_processes_end_with_each_call_is_told_so_once():
    outcomes, _ = run(Service(), "background.lives_on", "jobs.kill", patience=5)

    assert outcomes["jobs.kill"].same_cause_as == "background.lives_on"


def test_a_backend_that_keeps_invalid_bytes_as_surrogates_loses_none():
    assert statuses(
        run(with_output(lambda text: text.replace("\ufffd", "\udcff"))(), "plain.invalid")[0]
    ) == {"passed"}


def test_a_tool_that_only_the_kit_needs_is_not_held_against_the_backend():
    lacking = rewriting(lambda command: command.replace("seq ", "PATH=/nowhere seq "))

    (outcome,) = run(lacking(), "output.many_lines")[0].values()

    assert outcome.not_tried
    assert "`seq`" in outcome.detail
