"""Tells a credential from an ordinary variable, where no backend has declared it."""

import re
from collections.abc import Mapping

from hermes_core.config.secrets import MASK, MIN_SECRET_LENGTH, looks_secret

_PATH = re.compile(r"[~.]{,2}(?:/[\w.@ -]+)+/?")
_WORD = re.compile(r"[A-Za-z_]{,15}")
_SWITCH = re.compile(r"(?i)|[01]|true|false|yes|no|on|off")
# Unlike in SORT_KEY or REQUIRE_AUTH, even a plain word is a credential under these names.
_SURELY_SECRET = re.compile(r"(?i)(token|secret|pass(word|wd|phrase)?|pwd|(api|secret|access)_?key)$")
_SECRET_WITHIN = re.compile(r"(?i)(^|_)(token|secret|password|key|webhook)(_|$)")
_KNOWN_FORM = re.compile(
    r"://[^/\s:@]*:[^/\s]+@|PRIVATE KEY-----|(?i:\b(?:password|pwd|secret|token|api_?key)=[^\s&;]{6})"
    r"|\b(?:Bearer |gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abps]-|AKIA|AIza|eyJ)[\w.-]{16}"
)
_RANDOM = re.compile(r"(?=[A-Za-z]{,15}\d)(?=\d{,15}[A-Za-z])[A-Za-z0-9]{16}")
_ASSIGNMENT = re.compile(r"""(?<![\w-])(\w+)=(?:'([^'\s]+)'|"([^"\s$`\\]+)"|([\w.+/=:@%,~-]+))""")


def is_credential(name: str, value: str) -> bool:
    """By its name, or by a form that only credentials have. A commit's hash is none."""
    if _KNOWN_FORM.search(value):
        return True
    if not looks_secret(name) or name == "OLDPWD" or _SWITCH.fullmatch(value):
        return False
    if _PATH.fullmatch(value) and not _RANDOM.search(value):
        return False
    return bool(_SURELY_SECRET.search(name)) or not _WORD.fullmatch(value)


def may_be_credential(name: str, value: str) -> bool:
    """For a value from a .env, where anything that looks random is likely to be one."""
    if is_credential(name, value):
        return True
    if value.startswith(("/", "~", ".")) or _WORD.fullmatch(value) or value.isdecimal():
        return False
    return bool(_RANDOM.search(value) or (_SECRET_WITHIN.search(name) and "://" not in value))


def credentials_among(variables: Mapping[str, str | None]) -> set[str]:
    """The names of the credentials, and of the variables that hold a copy of one."""
    found = {name: value for name, value in variables.items() if value and is_credential(name, value)}
    telling = [v for v in found.values() if len(v) >= MIN_SECRET_LENGTH and not _WORD.fullmatch(v)]
    return {
        name for name, value in variables.items() if name in found or any(v in (value or "") for v in telling)
    }


def without_assigned_credentials(command: str) -> str:
    """Hides the value in `API_TOKEN=value`. It never hides more than one word, or one that runs a command."""

    def hidden(match: re.Match[str]) -> str:
        value = match[2] or match[3] or match[4]
        if len(value) < MIN_SECRET_LENGTH or not is_credential(match[1], value):
            return match[0]
        return f"{match[1]}={MASK}"

    return _ASSIGNMENT.sub(hidden, command)
