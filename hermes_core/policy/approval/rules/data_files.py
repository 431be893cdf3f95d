"""Files whose names say that they hold data that no build brings back, and the ways to lose them."""

import posixpath
import re

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.rules.rule import PRODUCTION
from hermes_core.policy.approval.words import Arguments

_HOME = r"(~[\w.-]*|\$\{?HOME\}?|/root|/(home|Users)/[^/]+)"
_SCRATCH = (
    r"(?i)^(/var|/private)?/tmp/|^/dev/|\$\{?te?mp"
    r"|(^|[/_.-])(te?mp|tests?|cache|fixtures?|build|dist)([/_.-]|$)"
)
_LOG = r"(?i)[._-](log|out|err|pid|lock)(\.\d+)?$|(^|/)logs?(/|$)|(^|/)(out|output|results?)\.\w+$"
_STORE = r"(?i:\.(db|sqlite3?|rdb|aof|mdb|ibd|duckdb|tfstate|kdbx|qcow2|vmdk)$|(^|/)wallet\.dat$)"
_RECORDS = r"(?i:\.(sql|dump|bak|csv|tsv|parquet|jsonl|xlsx?|docx?|pem|key)$|(^|/)\.env(\.\w+)?$)"
_BACKUP = (
    r"(?i:(^|/)backups?/(?!.*\.(py|[jt]sx?|go|rs|rb|java|md|sh)$)"
    r"|\.(tfstate|kdbx)$|(^|/)(wallet\.dat|pg_wal/.*|\.git/(HEAD|index|config))$)"
)
_SERVED = r"/(srv|data|mnt|backups?|var/www|Volumes)(/|$)"
_PERSONAL = rf"{_HOME}/(Documents|Desktop|Pictures|Photos|Music|Videos|[Pp]rojects|work|src|code)"
_WHOLE_DIRECTORY = (
    rf"({_HOME}|{_PERSONAL}|{_HOME}/\.(config|local)|/(home|opt|srv|data|mnt|backups?|var/www)(/[^/.]+){{0,2}}"
    r"|(.*/)?\.git)(/\.?\*?)?"
)
_SOURCE = r"^(\./)?(src|app|lib)/(?!.*__init__).*\.(py|[jt]sx?|go|rs|rb|java|c|php)$|README|package\.json$"
_FILTERS = ("cat", "sort", "uniq", "sed", "awk", "grep", "jq", "head", "tail", "cut", "tr")
_PROJECT_DATA = rf"\*|(src|data|uploads|storage|db|backups?)(/\*)?|{_PERSONAL}/[^/.]+"
_DISCARDED = r"(/var/tmp|/tmp|/dev/shm)(/.*)?|.*/\.?Trash(/.*)?"


def _is_disposable(path: str) -> bool:
    return bool(re.search(_SCRATCH, path) or re.search(_LOG, path))


def _holds_data(path: str) -> bool:
    if _is_disposable(path):
        return False
    return bool(
        re.search(f"{_STORE}|{_RECORDS}|{_BACKUP}|(^|/)(data|uploads)/", path)
        or re.match(f"{_SERVED}|{_PERSONAL}/", path)
    )


def _is_irreplaceable(path: str) -> bool:
    """Narrower than `_holds_data`, because a development database is removed every day."""
    if _is_disposable(path):
        return False
    if re.search(_BACKUP, path):
        return True
    kept = re.search(f"{_STORE}|\\.(sql|dump|csv|parquet)$", path)
    return bool(kept and re.search(PRODUCTION, path)) or _is_served_data(path)


def _is_served_data(path: str) -> bool:
    return bool(re.match(_SERVED, path) and re.search(f"{_STORE}|{_RECORDS}|\\*", path))


def is_emptied(path: str, command: Command) -> bool:
    """Whether the redirection replaces data with nothing, as `: > app.db` does."""
    if path in command.appends:
        return False
    if command.program in _FILTERS and (path in command.words[1:] or path in command.reads):
        return True  # `sort list > list` empties the file before it is read
    if command.text == "cat /dev/null":
        return not _is_disposable(path)
    if command.text in ("cat /dev/zero", "cat /dev/urandom"):
        return _holds_data(path)
    silent = command.text.strip() in ("", ":", "true", "echo", "echo -n", "printf")
    if silent:
        return _holds_data(path) or bool(re.search(_SOURCE, path))
    if command.text in ("echo {}", "echo []"):
        return _holds_data(path)
    return command.program in ("echo", "printf") and bool(re.search(_STORE, path)) and _holds_data(path)


def truncates_data(command: Command, arguments: Arguments) -> bool:
    sizes = arguments.values("-s --size")
    if any(size.startswith(("+", ">")) for size in sizes):
        return False
    if "0" in sizes:
        if not arguments.operands and command.wrapper:  # `xargs` supplies them
            return not any("log" in stage.text for stage in command.upstream())
        return not all(map(_is_disposable, arguments.operands))
    return any(map(_holds_data, arguments.operands))


def overwrites_data(command: Command, arguments: Arguments) -> bool:
    operands = arguments.operands
    if command.program == "dd":
        targets = [word[3:] for word in operands if word.startswith("of=")]
        blank = any(re.fullmatch(r"if=/dev/(null|zero|u?random)", word) for word in operands)
        return blank and any(_holds_data(path) and not path.endswith((".bin", ".img")) for path in targets)
    if command.program == "tee":
        return "/dev/null" in command.reads and any(map(_holds_data, operands))
    if len(operands) != 2 or arguments.has("-n -i --no-clobber"):
        return False
    if operands[0] == "/dev/null":
        return not _is_disposable(operands[1])
    if re.search(r"(^|/)(empty|blank)\.\w+$", operands[0]):
        return _holds_data(operands[1])
    return bool(re.search(_STORE, operands[1]) and re.search(PRODUCTION, operands[1])) and not re.search(
        r"(?i)backup|copy|\d{4}|\$", operands[1]
    )


def removes_data(command: Command, arguments: Arguments) -> bool:
    return any(
        _is_irreplaceable(path)
        or ("*" in path and re.search(_STORE, path) and _holds_data(path))
        or (path.endswith("*") and re.fullmatch(rf"{_WHOLE_DIRECTORY}|(.*/)?(data|uploads)/\*", path))
        for path in arguments.operands
    )


def moves_data_away(command: Command, arguments: Arguments) -> bool:
    finder = command.wrapper
    if (
        finder
        and finder.program == "find"
        and re.match(f"{_SERVED}|{_HOME}/?$|/$", "".join(finder.words[1:2]))
    ):
        return True
    if len(arguments.operands) < 2:
        return False
    *sources, target = map(posixpath.normpath, arguments.operands)
    if arguments.has("-t"):
        sources, target = [*sources[1:], target], sources[0]
    sources = [path for path in sources if not _is_disposable(path)]
    discarded = re.fullmatch(_DISCARDED, target)
    return any(
        re.fullmatch(_WHOLE_DIRECTORY, path)
        or (re.search(_STORE, path) and _is_irreplaceable(path))
        or (discarded and (re.fullmatch(f"{_PROJECT_DATA}|.*{_STORE}", path) or _is_irreplaceable(path)))
        for path in sources
    ) or bool(re.search(_STORE, target) and _is_irreplaceable(target) and not re.search("(?i)backup", target))
