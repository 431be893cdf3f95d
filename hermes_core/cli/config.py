"""`hermes config`. `get` is called from scripts, so what only the others need is imported there."""

import json
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hermes_core import config
from hermes_core.cli import options
from hermes_core.cli.output import announced, print_json, print_table, printable, warn
from hermes_core.config import Scope, examine, resolve
from hermes_core.config.explanation import explanation, require_known
from hermes_core.config.keys import VARIABLE_KEYS, is_ours, split_key
from hermes_core.config.locations import CONFIG_FILE, ENV_FILE, profile_dir
from hermes_core.config.secrets import MASK, masked
from hermes_sdk import InputError, PluginError
from hermes_sdk._text import Bare

if TYPE_CHECKING:
    from hermes_core.config.plugin_settings import Schema

app = typer.Typer(add_completion=False, help="Show and change settings.")

Key = Annotated[
    str,
    typer.Argument(metavar="KEY", help="A key such as terminal.backend, or a variable's NAME in capitals."),
]


@app.callback(invoke_without_command=True)
def default(ctx: typer.Context) -> None:
    if ctx.invoked_subcommand is None:
        show(ctx)


@app.command()
def show(ctx: typer.Context) -> None:
    """Show the pins, then every setting with its origin. Secrets are masked."""
    from hermes_core.diagnostics import setting_rows

    scope = announced(resolve(ctx.obj))
    print_sources(scope)
    print()
    rows = setting_rows(scope)
    print_table(("Key", "Value", "From"), ((row.key, _text(row.value), row.origin) for row in rows))


@app.command()
def get(
    ctx: typer.Context,
    key: Key,
    as_json: options.AsJson = False,
    raw: Annotated[bool, typer.Option("--raw", help="Do not mask secrets.")] = False,
) -> None:
    """Print the value that a new session would use."""
    scope = announced(resolve(ctx.obj))
    key = VARIABLE_KEYS.get(key, key)
    if _is_variable(key):
        if key not in scope.variables:
            raise InputError(f"{key} is not set.", hint=f"Set it with: hermes config set {key}")
        value, shown = scope.variables[key].value, MASK
    else:
        scope = scope.with_schemas(_schemas(scope, key))
        require_known(scope, key)
        value = scope.get(key)
        shown = masked(key, value, scope.secret_values())
    if raw:
        shown = value
    elif shown != value:
        warn("Secrets are masked. --raw shows them.")
    if as_json:
        print_json(shown)
    else:
        print(printable(_text(shown)) if sys.stdout.isatty() else _text(shown))


@app.command("set", context_settings={"ignore_unknown_options": True})  # a value may start with a dash
def set_(
    ctx: typer.Context,
    key: Key,
    value: Annotated[
        str | None,
        typer.Argument(metavar="VALUE", help="Leave out a variable's, to give it on standard input."),
    ] = None,
) -> None:
    """Save a setting in the profile's config.yaml, or a variable in its .env."""
    scope = examine(ctx.obj)
    if _is_variable(key):
        config.set_variable(scope, key, _ask_secret(key) if value is None else value)
    elif value is None:
        raise InputError(f"{key} needs a value.", hint=f"hermes config set {key} VALUE")
    else:
        config.set_value(
            scope, key, Bare(value), schemas=_schemas(scope, key), claims=lambda _: _reader(scope, key)
        )
    print(printable(f"Saved {key} in {_file(scope, key)}."))
    _warn_if_not_in_force(_examined(ctx), key)


@app.command()
def unset(ctx: typer.Context, key: Key) -> None:
    """Remove a setting from the profile's config.yaml, or a variable from its .env."""
    scope = examine(ctx.obj)
    removed = (config.unset_variable if _is_variable(key) else config.unset_value)(scope, key)
    print(printable(f"{key} {'was removed from' if removed else 'is not set in'} {_file(scope, key)}."))
    origin = _examined(ctx).leaf(VARIABLE_KEYS.get(key, key)).origin
    if origin.place:
        warn(f"{key} is still set by {origin}.")


@app.command()
def explain(ctx: typer.Context, key: Key) -> None:
    """Show what each layer says about a key, and which one wins."""
    scope = _examined(ctx)
    key = VARIABLE_KEYS.get(key, key)
    scope = scope.with_schemas(_schemas(scope, key))
    for name, says in explanation(scope, key, variable=_is_variable(key)).items():
        print(printable(name))
        print_table(
            ("", "Layer", "Value", "Where"),
            (
                ("wins" * say.wins, say.layer, _text(say.value) if say.sets else "-", say.place)
                for say in says
            ),
        )
    if any(problem.level == "fatal" for problem in scope.problems):
        raise typer.Exit(1)


@app.command()
def check(ctx: typer.Context) -> None:
    """Check the settings files. Fails if a file or a value is wrong."""
    from hermes_core.cli.doctor import exit_on_errors, print_findings
    from hermes_core.diagnostics import Finding, setting_findings
    from hermes_core.plugins import discover

    scope = examine(ctx.obj)
    findings = setting_findings(scope, discover(scope))
    print_findings(findings or [Finding("ok", "Settings", "Nothing is wrong.")])
    exit_on_errors(findings)


@app.command()
def path(ctx: typer.Context) -> None:
    """Print the path of the profile's config.yaml."""
    print(profile_dir(ctx.obj) / CONFIG_FILE)


def print_sources(scope: Scope) -> None:
    managed = scope.managed
    lines = [f"Profile: {scope.profile} ({scope.home})"]
    if managed.exists:
        files = [str(file.layer.path) for file in (managed.config, managed.env) if file.exists]
        lines.append(f"Managed: {', '.join(files) or managed.directory}{' (strict)' * managed.strict}")
        lines.append(f"Pinned:  {', '.join([*sorted(scope.pinned), *managed.env.variables]) or 'nothing'}")
    print(printable("\n".join(lines)))


def _is_variable(key: str) -> bool:
    return bool(re.fullmatch(r"[A-Z_][A-Z0-9_]*", key))


def _file(scope: Scope, key: str) -> str:
    return str(scope.home / (ENV_FILE if _is_variable(key) else CONFIG_FILE))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _schemas(scope: Scope, key: str) -> dict[str, "Schema"]:
    if split_key(key)[:2] not in ((), ("plugins",), ("plugins", "entries")):
        return {}
    from hermes_core.plugins import discover

    return {name: manifest.config_schema for name, manifest in discover(scope).manifests().items()}


def _reader(scope: Scope, key: str) -> str | None:
    from hermes_core.plugins import discover

    return discover(scope).reader_of(split_key(key))


def _ask_secret(name: str) -> str:
    """Keeps a credential out of the shell's history and the process list."""
    value: str = (
        typer.prompt(name, hide_input=True) if sys.stdin.isatty() else sys.stdin.read().rstrip("\r\n")
    )
    if not value:
        raise InputError(f"{name} needs a value.", hint="Give it as an argument or on standard input.")
    return value


def _examined(ctx: typer.Context) -> Scope:
    """Wrong settings do not stop the commands that repair or explain them, but are still reported."""
    scope = announced(examine(ctx.obj))
    for problem in scope.problems:
        if problem.level == "fatal":
            warn(str(problem))
    return scope


def _warn_if_not_in_force(scope: Scope, key: str) -> None:
    from hermes_core.plugins import discover

    setting, path = VARIABLE_KEYS.get(key, key), split_key(key)
    if key in VARIABLE_KEYS and (origin := scope.leaf(setting).origin).variable != key:
        warn(f"{key} has no effect: it loses to {origin}.")
    elif not _is_variable(key) and not is_ours(path):
        if plugin := _reader(scope, key):
            warn(f"{key} is left to the plugin {plugin}, so its name and value were not checked.")
        else:
            warn(f"hermes-terminal does not read {key}. It is kept for other programs, such as Hermes Agent.")
    elif path[:2] == ("plugins", "entries"):
        schema = _schemas(scope, key).get(path[2])
        if schema is None:
            warn(f"No plugin called {path[2]} is installed, so the value was not checked.")
        elif schema and (path[3] != "settings" or path[4] not in schema):
            warn(f"The plugin {path[2]} does not declare {key}.")
    elif setting == "terminal.backend":
        try:
            discover(scope).manifest_of(scope.get(setting))
        except PluginError as error:
            warn(f"Commands cannot run yet. {error}")
