"""Hides the values of credentials in text that a model, a log or an error shows."""

import codecs
import re
from collections.abc import Collection, Iterable, Mapping

from hermes_core.config import Scope, Variable
from hermes_core.config.secrets import MASK, MIN_SECRET_LENGTH, looks_secret
from hermes_sdk.shell.capture import OMISSION
from hermes_sdk.shell.quoting import to_bytes, to_text

_ORDINARY = re.compile(r"[A-Za-z_]{,15}|~?(?:/[a-z0-9._-]+)+")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_TOKEN = re.compile(r"(?=.*\d)[\w.+=-]{12,}")
_SHORTEST_FRAGMENT = 4

MASKED = (
    f"Text that equals a credential is shown as {MASK} in this output. "
    "Files and variables hold the real text, so do not write the asterisks back."
)


def credential_values(scope: Scope, declared: Collection[str], forwarded: Collection[str]) -> set[str]:
    """Declared credentials, and values that look like one. A word such as `postgres` or a path does not."""
    values: set[str] = set()
    # A value that a .env overrules still reaches commands, if it is the shell's own.
    inherited = {name: scope.launch.environ.get(name, "") for name in scope.profile_env.variables}
    overruled = [(name, Variable(value, "shell")) for name, value in inherited.items()]
    for name, (value, source, *_) in (*scope.variables.items(), *scope.project_variables.items(), *overruled):
        if "@" in value:
            values.update(found for found in _URL_PASSWORD.findall(value) if not _ORDINARY.fullmatch(found))
        if (
            name in declared
            or (name in forwarded and source != "shell" and _TOKEN.fullmatch(value))
            or (looks_secret(name) and not _ORDINARY.fullmatch(value))
        ):
            values.add(value)
    return {value for value in values if len(value) >= MIN_SECRET_LENGTH}


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = sorted(secrets, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def including(self, variables: Mapping[str, str]) -> "Masker":
        return Masker(
            {*self.secrets, *(value for value in variables.values() if len(value) >= MIN_SECRET_LENGTH)}
        )

    def truncated(self, text: str) -> str:
        """Also hides what an omission left of a secret."""
        pieces = OMISSION.split(self(text))
        for index in range(1, len(pieces), 2):
            head, tail = pieces[index - 1], pieces[index + 1]
            if (size := self.unfinished(head)) >= _SHORTEST_FRAGMENT:
                pieces[index - 1] = head[:-size] + MASK
            if (
                size := _overlap(tail[::-1], [secret[::-1] for secret in self.secrets])
            ) >= _SHORTEST_FRAGMENT:
                pieces[index + 1] = MASK + tail[size:]
        return "".join(pieces)

    def in_bytes(self, data: bytes, *, truncated: bool) -> bytes:
        """Every other byte stays as it is."""
        if not self.secrets:
            return data
        return to_bytes(self.truncated(to_text(data)) if truncated else self(to_text(data)))

    def unfinished(self, text: str) -> int:
        """How many characters at the end could be the start of a secret."""
        return _overlap(text, self.secrets)


class MaskedStream:
    """Decodes and masks output as it arrives. It holds back what may turn out to be a secret."""

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""

    def feed(self, data: bytes, *, final: bool = False) -> str:
        text = self._held + self._decoder.decode(data, final)
        end = len(text) if final else self._safe_end(text)
        self._held = text[end:]
        return self._mask(text[:end])

    def _safe_end(self, text: str) -> int:
        end = len(text) - self._mask.unfinished(text)
        # A secret whose end looks like the start of one must not be cut there.
        while cuts := [
            start
            for secret in self._mask.secrets
            if (start := text.find(secret, max(0, end - len(secret) + 1), end + len(secret) - 1)) >= 0
        ]:
            end = min(cuts)
        return end


def _overlap(text: str, secrets: Iterable[str]) -> int:
    longest = 0
    for secret in secrets:
        start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
        while start >= 0 and not secret.startswith(text[start:]):
            start = text.find(secret[0], start + 1)
        if start >= 0:
            longest = max(longest, len(text) - start)
    return longest
