"""Which files a command changes, and which of them are not a project's to change."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.words import Arguments

_HERMES_FILES = (
    r"(/profiles(/[^/]+)?)?(/(config\.yaml|\.env|auth\.json|audit[^/]*|\.?\*[^/]*|plugins(/.*)?))?"
)

# The first pattern that matches the whole path names the place. "~" is any user's home, and None is harmless.
PLACES: list[tuple[str | None, str]] = [
    (None, r"/dev/(null|zero|full|std(in|out|err)|tty|(fd|pts|shm|tcp|udp)(/.*)?)|/proc/self/fd/.*"),
    ("write to a device", r"/dev/.*"),
    ("write to Hermes settings", rf"(.*/\.hermes|\$HERMES_HOME){_HERMES_FILES}"),
    ("write to Hermes settings", r"(/etc/hermes|\$HERMES_MANAGED_DIR)(/.*)?"),
    ("write to credentials", r"(.*/)?\.(ssh|gnupg|aws|azure|kube|password-store)(/.*)?"),
    ("write to credentials", r"~/\.(netrc|npmrc|pypirc|pgpass|my\.cnf|git-credentials|vault-token|env)"),
    ("write to credentials", r"~/\.(docker/config\.json|cargo/credentials.*|config/(gh|gcloud)(/.*)?)"),
    (
        "write to start-up files",
        r"~/\.(bash(rc|_profile|_login|_logout)|z(shrc|shenv|profile|login)|profile)",
    ),
    ("write to start-up files", r"~/(\.config/(fish|autostart|systemd)|Library/LaunchAgents)(/.*)?"),
    ("erase history or backups", r"~/\.(bash|zsh)_history"),
    (None, r"(/private)?/var/(tmp|folders|www|app|task|lib/jenkins)(/.*)?"),
    (None, r"/(usr/(local/)?src|run/(user|media))/.*"),
    ("write to system files", r"(/private)?/(etc|usr|s?bin|lib(32|64)?|boot|sys|proc|var|run)(/.*)?"),
    ("write to system files", r"/(System|Library)(/.*)?|/\*?"),
]

# Programs that change files: their options that take a value, and which operands they change.
_EVERY, _LAST, _AFTER_FIRST, _NONE = slice(None), slice(-1, None), slice(1, None), slice(0)
_WRITERS = {
    **dict.fromkeys(("rm", "unlink", "rmdir", "tee", "sponge", "sudoedit", "gzip", "xz"), ("", _EVERY)),
    **dict.fromkeys(("vi", "vim", "nvim", "nano", "emacs", "ed", "ex"), ("-c", _EVERY)),
    **dict.fromkeys(("chmod", "chown", "chgrp", "chattr", "setfacl"), ("", _EVERY)),
    "cp": ("-t --target-directory -S", _LAST),
    "curl": ("-o --output --output-dir", _NONE),
    "install": ("-t --target-directory -m -o -g", _LAST),
    "ln": ("-t --target-directory", _LAST),
    "mkdir": ("-m", _EVERY),
    "mv": ("-t --target-directory -S", _EVERY),
    "openssl": ("-out -keyout", _NONE),
    "gpg": ("-o --output", _NONE),
    "patch": ("-i -p", slice(1)),
    "rsync": ("-e --exclude --include", _LAST),
    "scp": ("-i -P -o", _LAST),
    "sort": ("-o --output", _NONE),
    "ssh-keygen": ("-f", _NONE),
    "tar": ("-C --directory -f", _NONE),
    "touch": ("-r -d", _EVERY),
    "truncate": ("-s -r --size", _EVERY),
    "unzip": ("-d", _NONE),
    "wget": ("-O -P --output-document --directory-prefix", _NONE),
    # Only with an option that edits in place.
    **dict.fromkeys(
        ("sed", "gsed", "perl", "ruby", "awk", "gawk", "yq"), ("-e -f --expression", _AFTER_FIRST)
    ),
}
_COPIERS = ("cp", "mv", "install", "ln", "rsync", "scp")


def changed_paths(command: Command) -> list[str]:
    """The files that the program itself changes, apart from redirections."""
    program, rest = command.program, command.words[1:]
    if program == "dd":
        return [word[3:] for word in rest if word.startswith("of=")]
    if program in ("hermes", "hermes-terminal") and rest[:1] == ["cp"]:
        return [rest[-1].removeprefix(":")]
    if program not in _WRITERS:
        return []
    valued, which = _WRITERS[program]
    arguments = Arguments(rest, valued.split())
    operands = arguments.operands
    if which is _NONE:
        return _outputs(program, arguments, valued)
    if which is _AFTER_FIRST:
        if not arguments.has("-i --in-place --inplace"):
            return []
        return operands if arguments.has(valued) else operands[1:]
    if program in ("chmod", "chown", "chgrp") and len(operands) > 1 and operands[0][:1] not in "/~$":
        return operands[1:]
    if program not in _COPIERS:
        return [] if arguments.has("-c --stdout") and program in ("gzip", "xz") else operands[which]
    given = arguments.values("-t --target-directory")
    targets, sources = (given, operands) if given else (operands[-1:], operands[:-1])
    inside = [f"{target}/{posixpath.basename(source)}" for target in targets[:1] for source in sources]
    return (targets if sources else []) + inside + (sources if program == "mv" else [])


def _outputs(program: str, arguments: Arguments, options: str) -> list[str]:
    if program == "tar":
        extracts = arguments.has("-x --extract") or "".join(arguments.operands[:1]).startswith("x")
        if extracts:
            return arguments.values("-C --directory") or ["."]
        return arguments.values("-f") if arguments.has("-c --create") else []
    if program == "ssh-keygen" and arguments.has("-l -y -F -e"):
        return []
    return arguments.values(options)


class Places:
    def __init__(self, protected: Sequence[str]) -> None:
        self._protected = [_normal(str(directory), "") for directory in protected]
        self._pattern = "|".join(f"(?P<p{index}>{pattern})" for index, (_, pattern) in enumerate(PLACES))

    def name(self, path: str, cwd: str) -> str | None:
        """The rule that a write to `path` falls under."""
        if path == "/dev/null" or len(path) > 4096:
            return None
        path = _normal(path, cwd)
        for directory in self._protected:
            if path.startswith(directory) and re.fullmatch(_HERMES_FILES, path[len(directory) :]):
                return "write to Hermes settings"
        if path.startswith("~/.") and "*" in path and fnmatchcase("~/.bashrc", path):
            path = "~/.bashrc"
        match = re.fullmatch(self._pattern, path, re.DOTALL)
        return PLACES[int(match.lastgroup[1:])][0] if match and match.lastgroup else None


def _normal(path: str, cwd: str) -> str:
    if not path.startswith(("/", "~", "$")):
        path = posixpath.join(cwd, path)
    if "${" in path:
        path = re.sub(r"\$\{(\w+)(:?[-?][^}]*)?\}", r"$\1", path)
    path = re.sub(r"^(~[\w.-]*|\$HOME)(?=/|$)", "/home/user", path)
    path = posixpath.normpath(path).replace("//", "/")
    return re.sub(r"^(/root|(/var)?/(home|Users)/[^/]+)(?=/|$)", "~", path)
