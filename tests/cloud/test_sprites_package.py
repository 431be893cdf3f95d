import json

import pytest

from tests.support.machine import REPO
from tests.support.venvs import make_venv


@pytest.mark.install
def test_the_installed_example_passes_the_checks_that_need_no_sandbox(tmp_path, tmp_path_factory):
    venv = make_venv(tmp_path / "venv", tmp_path_factory)
    venv.install(REPO / "examples/sprites")
    no_token = {"SPRITE_TOKEN": "", "SPRITES_TOKEN": ""}
    done = venv.hermes(
        "plugins", "test", "sprites", "--only=manifest", "--only=packaging", "--json", env=no_token
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert {check["status"] for check in json.loads(done.stdout)["checks"]} == {"passed"}
