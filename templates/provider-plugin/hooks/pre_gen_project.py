"""Refuses bad answers under plain cookiecutter, where hermes-terminal may not be installed."""

import re
import sys

NAME = {{ cookiecutter.name | jsonify }}
TEXTS = [{{ cookiecutter.description | jsonify }}, {{ cookiecutter.author | jsonify }}]
RESERVED = {"daytona", "docker", "local", "managed_modal", "modal", "singularity", "ssh", "vercel_sandbox"}

if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", NAME) or len(NAME) > 30:
    sys.exit(f"{NAME!r} is no valid name. Use up to 30 lower-case letters and digits, joined by _ or -.")
if NAME.replace("-", "_") in RESERVED:
    sys.exit(f"The name {NAME!r} is reserved for a built-in backend. Choose another.")
if any(re.search(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]", text) for text in TEXTS):
    sys.exit("The description or the author holds a control character. Remove it.")
