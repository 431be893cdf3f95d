"""No capability can be declared without the kit looking at it."""

import pytest

from hermes_sdk import Capability
from hermes_sdk.testing.checks import CHECKS
from tests.kit.service import Service
from tests.kit.sound import variant
from tests.kit.test_running import run


def checks_of(capability):
    return [check.id for check in CHECKS if check.needs is capability and check.level == "required"]


@pytest.mark.slow
@pytest.mark.parametrize("capability", Capability)
def test_a_backend_that_only_declares_a_capability_fails_a_required_check_of_it(capability):
    boasting = variant(Service, capabilities=frozenset({capability}), options=lambda self: ["--share-net"])

    statuses = (run(boasting(), name)[0][name].status for name in checks_of(capability))

    assert "failed" in statuses
