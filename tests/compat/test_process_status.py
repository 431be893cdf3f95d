import os
import shutil
import subprocess

import pytest

from hermes_core.compat.modules.gateway.status import get_process_start_time


# The kernel cuts a program's name at 15 bytes, here in the middle of a character.
@pytest.mark.parametrize("name", ["plain", "a) b (c", "é" * 8])
def test_a_process_of_any_name_has_a_start_time_until_it_ends(tmp_path, name):
    (tmp_path / name).symlink_to(shutil.which("bash"))
    with subprocess.Popen([tmp_path / name, "-c", "read"], stdin=subprocess.PIPE) as process:
        started = get_process_start_time(process.pid)
    assert started >= get_process_start_time(os.getpid()) > 0
    assert get_process_start_time(process.pid) is None
