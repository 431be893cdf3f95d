"""The command line. Each command reads the `Launch` in `ctx.obj`, and raises `HermesError` to fail."""

import sys


def main() -> None:
    """The `hermes-terminal` script."""
    from hermes_core.cli.app import app
    from hermes_core.cli.output import report
    from hermes_sdk import HermesError

    try:
        app(prog_name="hermes" if sys.argv[0].endswith("__main__.py") else None)
    except HermesError as error:
        report(error)
        sys.exit(1)


def hermes() -> None:
    """The `hermes` script."""
    main()
