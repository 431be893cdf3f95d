"""inspect_ai's own checks of a sandbox. They add users, so they must never run on `local`."""

import asyncio

import pytest
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from hermes_core.adapters.inspect_ai import HermesSandboxEnvironment
from tests.frameworks.support import another_user

CANNOT_PASS = {
    # It has no capabilities, so it has one user.
    "acmebox": {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"},
    # Root may read and write any file.
    "docker": {
        "test_read_file_not_allowed",
        "test_write_text_file_without_permissions",
        "test_write_binary_file_without_permissions",
    },
}
assert not set.intersection(*CANNOT_PASS.values())


@pytest.fixture(scope="module", params=CANNOT_PASS)
def shared(request, tmp_path_factory):
    engine = request.getfixturevalue("docker") if request.param == "docker" else None
    with another_user(tmp_path_factory, engine):
        environments = asyncio.run(HermesSandboxEnvironment.sample_init("self_check", None, {}))
    assert environments["default"].session.backend == request.param
    yield environments["default"]
    asyncio.run(HermesSandboxEnvironment.sample_cleanup("self_check", None, environments, False))


@pytest.fixture
def sandbox_env(shared, request):
    if request.node.originalname in CANNOT_PASS[shared.session.backend]:
        request.applymarker(pytest.mark.xfail(strict=True, reason="another backend passes it"))
    return shared
