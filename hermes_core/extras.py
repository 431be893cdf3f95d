"""What to say when something needs an extra that is not installed."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from hermes_sdk import HermesError


@contextmanager
def needing_extra(extra: str, command: str) -> Iterator[None]:
    """Wraps the imports of a command's optional packages."""
    try:
        yield
    except ImportError as error:
        raise HermesError(
            f"`{command}` needs the `{extra}` extra ({error}).", hint=f"Install it: {install_command(extra)}"
        ) from error


def install_command(extra: str) -> str:
    """The project is on no registry, so the command names the source that it was installed from."""
    from importlib.metadata import distributions
    from urllib.parse import unquote, urlsplit

    records = (each.read_text("direct_url.json") for each in distributions(name="hermes-terminal"))
    source = json.loads(next(records, None) or "{}")
    url = source.get("url", "")
    if vcs := source.get("vcs_info"):
        target = [f"hermes-terminal[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    elif url.startswith("file:"):
        editable = ["-e"] if source.get("dir_info", {}).get("editable") else []
        target = [*editable, f"{unquote(urlsplit(url).path)}[{extra}]"]
    elif url:
        target = [f"hermes-terminal[{extra}] @ {url}"]
    else:
        return f'pip install ".[{extra}]" (in a clone of hermes-terminal)'
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *target])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *target])
