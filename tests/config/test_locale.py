"""Files are UTF-8 whatever the locale, so they may hold letters that it cannot show."""

import pytest

from tests.support.machine import write

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["plugins show box", "config show"])
def test_letters_that_the_locale_lacks_are_shown_as_escapes(machine, command):
    write(machine.home / "plugins" / "box" / "plugin.yaml", "name: box\ndescription: Zo\u00eb's box\n")
    write(machine.home / "plugins" / "box" / "__init__.py", "")
    write(machine.home / "config.yaml", "terminal: {ssh_user: Zo\u00eb}\n")
    done = machine.hermes(*command.split(), env=ASCII)
    assert done.returncode == 0 and "Zo\\xeb" in done.stdout
