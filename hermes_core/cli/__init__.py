"""The command line. Each command reads the `Launch` in `ctx.obj`, and raises `HermesError` to fail."""

import gc
import io
import sys


def main() -> None:
    """The `hermes-terminal` script."""
    gc.disable()  # imports make little garbage, so looking for it only slows the start; `app.root` enables it
    from hermes_core.cli.app import app
    from hermes_core.cli.output import report
    from hermes_sdk import HermesError

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.encoding.lower().startswith("utf"):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file may hold letters that the locale lacks
    try:
        app(prog_name="hermes" if sys.argv[0].endswith("__main__.py") else None)
    except HermesError as error:
        report(error)
        sys.exit(1)


def hermes() -> None:
    """The `hermes` script. Hermes Agent has one of that name too, which installing ours overwrites."""
    from importlib.util import find_spec

    if find_spec("hermes_cli"):
        from importlib.metadata import entry_points

        for script in entry_points(group="console_scripts", name="hermes"):
            if script.module.partition(".")[0] == "hermes_cli":
                sys.exit(script.load()())
    main()
