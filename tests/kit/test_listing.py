import runpy

from tests.support.machine import REPO


def test_the_list_of_checks_is_current():
    script = runpy.run_path(str(REPO / "scripts" / "list_checks.py"))

    assert script["PAGE"].read_text() == script["render"](), "Run `python scripts/list_checks.py`."
