"""The kit as a pytest class."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import pytest

from hermes_sdk.provider import TerminalEnvironmentProvider
from hermes_sdk.testing.check import Check
from hermes_sdk.testing.checks import CHECKS
from hermes_sdk.testing.runner import Outcome, Runner, validate
from hermes_sdk.testing.trial import PATIENCE, Trial

__all__ = ["ProviderConformance"]

_RUNNERS = pytest.StashKey[dict[object, Runner]]()
_OUTCOMES = pytest.StashKey[dict[tuple[object, str], Outcome]]()


class ProviderConformance:
    """Subclass it under a name that starts with `Test`, and supply a `provider` fixture of any scope."""

    level: ClassVar[str] = "auto"
    """`required`, `full`, or `auto`: full for a stream into a sandbox with bash, otherwise required."""

    create_arguments: ClassVar[Mapping[str, Any]] = {}
    """Replaces arguments of `create_environment`, such as `image`, `cwd` and `container_config`."""

    expected_failures: ClassVar[Mapping[str, str]] = {}
    """The ids of checks that the backend cannot pass, each with the reason."""

    patience: ClassVar[int] = PATIENCE
    """Seconds after which a call counts as hung. Creating a sandbox may take nine times as long."""

    long_command: ClassVar[int] = 0
    """The seconds of one silent command, and of one sandbox's rest. Without them, neither is tried."""

    many_sandboxes: ClassVar[int] = 0
    """How many sandboxes to make and list: more than one page of the service's. None are without it."""

    @pytest.fixture
    def drop_connection(self) -> Callable[[Any], object] | None:
        """Override it to return a function that takes an environment, and cuts its open connections."""
        return None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Makes one test of each check. pytest calls it.

        Args:
            metafunc: The test function that pytest is collecting.
        """
        if metafunc.function.__name__ != "test_conformance":
            return
        validate(CHECKS, self.level, self.expected_failures)
        # The kit has time limits of its own, and one test may run all the checks.
        marks = [pytest.mark.timeout(0)] if metafunc.config.pluginmanager.hasplugin("timeout") else []
        metafunc.parametrize("check", [pytest.param(check, id=check.id, marks=marks) for check in CHECKS])

    def test_conformance(
        self, provider: TerminalEnvironmentProvider, check: Check, request: pytest.FixtureRequest
    ) -> None:
        """Runs one check, and passes, fails or skips as it does. pytest calls it.

        Args:
            provider: The backend, from the subclass's fixture.
            check: The check to run.
            request: pytest's own fixture, which tells how long the provider lives.
        """
        outcome = self._outcome(provider, check, request)
        if outcome.status == "failed":
            pytest.fail(f"{check.title}\n{outcome.detail}", pytrace=False)
        if outcome.status == "expected":
            pytest.xfail(self.expected_failures[check.id])
        if outcome.status != "passed":
            pytest.skip(f"{check.id}{' was not tried' * outcome.not_tried}: {outcome.detail}")

    def _outcome(
        self, provider: TerminalEnvironmentProvider, check: Check, request: pytest.FixtureRequest
    ) -> Outcome:
        group, variant = request.node.parent, _variant(request.node)
        runners = group.stash.setdefault(_RUNNERS, {})
        outcomes: dict[tuple[object, str], Outcome] = group.stash.setdefault(_OUTCOMES, {})
        if (variant, check.id) in outcomes:
            return outcomes.pop((variant, check.id))

        fixture = request._fixture_defs.get("provider")  # pytest has no public way to learn a fixture's scope
        drop = request.getfixturevalue("drop_connection")
        if variant not in runners:
            trial = Trial(
                provider,
                arguments=self.create_arguments,
                patience=self.patience,
                long_command=self.long_command,
                many_sandboxes=self.many_sandboxes,
            )
            runners[variant] = Runner(trial, self.level, self.expected_failures)
            close = partial(_close, runners, variant)
            group.addfinalizer(close)
            if fixture:
                fixture.addfinalizer(close)
        runner: Runner = runners[variant]
        runner.trial.drop_connection = (lambda box: drop(box.raw)) if drop else None
        outcome = runner.run(check)
        if fixture and fixture.scope == "function":
            # This provider ends with this test. Running the other checks now spares a sandbox for each.
            for item in request.session.items:
                other = _parameters(item).get("check")
                if item.parent is group and _variant(item) == variant and other and other is not check:
                    outcomes[variant, other.id] = runner.run(other)
        return outcome


def _parameters(item: pytest.Item) -> Mapping[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _variant(item: pytest.Item) -> object:
    """Tells apart the providers of a parametrized fixture."""
    return tuple(id(value) for name, value in _parameters(item).items() if name != "check")


def _close(runners: dict[object, Runner], variant: object) -> None:
    if runner := runners.pop(variant, None):
        runner.trial.close()
        for problem in runner.trial.problems:
            warnings.warn(runner.mask(problem), stacklevel=1)
