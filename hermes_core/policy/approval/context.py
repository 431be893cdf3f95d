"""What earlier commands of a script tell about later ones, so that `cd /etc; rm hosts` is understood."""

import posixpath
import re

from hermes_core.policy.approval.command import MAX_NESTING, Command
from hermes_core.policy.approval.words import Arguments, is_assignment
from hermes_core.policy.approval.wrappers import SHELLS

_MAX_VALUE = 1024
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_TARGETS = ("RAILS_ENV", "MIX_ENV", "APP_ENV", "DJANGO_SETTINGS_MODULE", "DATABASE_URL", "KUBECONFIG")
_FILE_RUNNERS = SHELLS | {"source", ".", "python", "python3", "perl", "ruby", "node", "php"}


class Context:
    def __init__(self, script: str, cwd: str) -> None:
        self._cwd = cwd
        self._variables: dict[str, tuple[str, list[Command]]] = {}
        """Each value, with the commands whose output it holds."""
        self._exported: dict[str, str] = {}
        """Assignments such as `RAILS_ENV=production`, which aim later commands."""
        self._downloads: set[str] = set()
        self._functions = set(re.findall(r"(?<![\w:])([\w:]++) *\(\)", script)) if "()" in script else set()

    def apply(self, command: Command) -> None:
        """Completes the command from what is known, then learns from it."""
        command.cwd = self._cwd
        if self._variables:
            self._fill_in(command)
        self._take_assignments(command)
        if not command.words:
            return
        if self._exported:
            command.assigned = (*self._exported.values(), *command.assigned)
        program = command.program = command.words[0].rpartition("/")[2].lower()
        if program in ("cd", "pushd"):
            self._change_directory(command.words[-1] if len(command.words) > 1 else "~")
        elif program in ("curl", "wget"):
            self._note_download(command)
        elif self._downloads and self._runs_a_download(command):
            command.role = "DOWNLOADED-FILE"
        elif command.piped_from and program in self._functions and command.piped_from.words == command.words:
            command.role = "FUNCTION-PIPED-TO-ITSELF"

    def _take_assignments(self, command: Command) -> None:
        words = command.words
        if len(words) > 3 and words[0] == "for":
            self._assign(words[1], words[3], command)
        elif words and (words[0] in _DECLARATIONS or is_assignment(words[0])):
            count = next((i for i, word in enumerate(words) if not is_assignment(word)), len(words))
            if count == len(words) or words[0] in _DECLARATIONS:
                for name, _, value in (word.partition("=") for word in words if is_assignment(word)):
                    self._assign(name, value, command)
                    if words[0] == "export" and name in _TARGETS:
                        self._exported[name] = f"{name}={value[:_MAX_VALUE]}"
            command.assigned, command.words = tuple(words[:count]), words[count:]

    def _assign(self, name: str, value: str, command: Command) -> None:
        self._variables.pop(name, None)
        if len(value) < _MAX_VALUE and not value.startswith("("):
            self._variables[name] = value, command.substituted[:MAX_NESTING]

    def _fill_in(self, command: Command) -> None:
        sources: dict[Command, None] = {}

        def value_of(match: re.Match[str]) -> str:
            value, commands = self._variables.get(match[1] or match[2], (match[0], []))
            sources.update(dict.fromkeys(commands))
            return value

        def filled(word: str) -> str:
            if "$" not in word or len(word) > _MAX_VALUE:
                return word
            return re.sub(r"\$(?:(\w+)|\{(\w+)\})", value_of, word, count=4)

        words = [filled(word) for word in command.words]
        if words and command.words[0].startswith("$") and not words[0].startswith(("$", "`")):
            words[:1] = words[0].split()
        command.words = words
        command.writes = [filled(path) for path in command.writes]
        command.appends = tuple(map(filled, command.appends))
        if sources:
            command.substituted = [*command.substituted, *sources]

    def _change_directory(self, path: str) -> None:
        cwd = path if path.startswith(("~", "$")) else posixpath.join(self._cwd, path)
        self._cwd = "" if path == "-" or len(cwd) > _MAX_VALUE else cwd

    def _note_download(self, command: Command) -> None:
        output = "-o --output" if command.program == "curl" else "-O --output-document"
        arguments = Arguments(command.words[1:], output.split())
        files = arguments.values(output) + command.writes
        if not arguments.has(output) and (command.program == "wget" or arguments.has("-O --remote-name")):
            files += arguments.operands
        self._downloads.update(map(posixpath.basename, files))

    def _runs_a_download(self, command: Command) -> bool:
        if command.program in _FILE_RUNNERS:
            arguments = Arguments(command.words[1:], in_order=True)
            files = [] if arguments.has("-n -m") else arguments.operands[:1]
        else:
            files = [word for word in command.words[:1] if "/" in word]
        return any(posixpath.basename(file) in self._downloads for file in files)
