"""Programs, scripts and tasks that the table does not know, judged by what they are called.

`make db-reset`, `./deploy.sh production` and `anytool destroy --yes` say what they do.
"""

import re

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.rules.rule import DEVELOPMENT, PRODUCTION
from hermes_core.policy.approval.words import Arguments
from hermes_core.policy.approval.wrappers import RUNNERS, SHELLS, WRAPPERS

_DESTROYS = {
    "destroy",
    "wipe",
    "nuke",
    "drop",
    "purge",
    "delete",
    "terminate",
    "teardown",
    "truncate",
    "erase",
}
_CHANGES = {
    "deploy",
    "publish",
    "migrate",
    "rollback",
    "seed",
    "reset",
    "restore",
    "flush",
    "promote",
    "loaddata",
    "downgrade",
    "rotate",
}
_ONLY_LOOKS = {
    *(
        "status",
        "list",
        "show",
        "check",
        "plan",
        "diff",
        "preview",
        "validate",
        "lint",
        "test",
        "tests",
        "get",
    ),
    *("describe", "logs", "info", "dry", "build", "generate", "make", "create", "new", "cache", "local"),
}
_WIPES = "(destroy|wipe|nuke|drop|purge|delete|truncate|erase|reset)"
_DATA = "(db|database|data|schema|tables|site|all)"
_WIPES_DATA = rf"(?<![a-z]){_WIPES}[ :_-]{_DATA}(?![a-z])|(?<![a-z]){_DATA}[ :_-]{_WIPES}(?![a-z])"
_STARTS_AFRESH = r"\bmigrat\w+[ :_-](reset|fresh)\b"
_WIPING_TASK = rf"\b(destroy|nuke)\b|{_STARTS_AFRESH}"
_CONFIRMS = "--yes -y --force --confirm --auto-approve --no-confirm --no-input --noinput --all"
_ANY_VERB = "|".join(sorted({*_DESTROYS, *_CHANGES, "migrat"}))

_TASK_RUNNERS = {
    "make",
    "just",
    "task",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "composer",
    "turbo",
    "mage",
    "invoke",
    "inv",
    "fab",
}
_PACKAGE_COMMANDS = {"install", "i", "add", "remove", "uninstall", "view", "search", "require", "why", "ls"}
_INTERPRETERS = {"python", "node", "ruby", "php", "perl", "tsx", "ts-node", *SHELLS}
# Their operands are text, file names or local things, or the table knows them well.
_NO_VERBS = """
    echo printf grep egrep fgrep rg ag ack sed awk jq yq find fd locate man info tldr which type whereis help
    cat bat less head tail wc ls tree du stat file cd pushd mkdir rmdir touch cp mv rm ln tar zip unzip diff
    chmod test [ [[ vi vim nano code pytest jest vitest mocha rspec tox nox go cargo git gh glab docker
    docker-compose kubectl helm terraform aws gcloud az vercel netlify curl wget pip pip3 brew kind k3d
    colima psql mysql sqlite3 redis-cli journalctl systemctl pgrep ruff mypy eslint prettier shellcheck ng
    minikube dotnet export alias tmux screen ansible-playbook
"""
_PASSED_OVER = {*_NO_VERBS.split(), *WRAPPERS, *RUNNERS} - _TASK_RUNNERS


def danger_by_name(program: str, command: Command) -> str | None:
    if program in _PASSED_OVER or not re.search(_ANY_VERB, " ".join(command.words[:6])):
        return None
    is_task = program in _TASK_RUNNERS
    arguments = Arguments(command.words[1:], ("-C", "-f", "-k", "-t") if is_task else ("-k",))
    names = _names(program, arguments)
    title = " ".join(names).lower()
    parts = set(re.split(r"[\W_]+", title))
    if not parts.isdisjoint(_ONLY_LOOKS) or arguments.has("--plan --check --list --sql --show --dump-sql -T"):
        return None
    in_production = re.search(PRODUCTION, command.text_with_variables)
    if not in_production and re.search(DEVELOPMENT, command.text_with_variables):
        return None
    if (
        (not parts.isdisjoint(_DESTROYS) and (in_production or arguments.has(_CONFIRMS)))
        or re.search(_WIPES_DATA, title)
        or re.search(_WIPING_TASK if is_task else _STARTS_AFRESH, title)
    ):
        return "delete data or infrastructure"
    if in_production and not parts.isdisjoint(_CHANGES):
        return "change infrastructure"
    ships = any(re.fullmatch(r"(deploy|publish)([:_-].*)?", name) for name in names)
    if is_task and ships and not _runs_a_program(program, arguments.operands):
        return "publish" if "publish" in parts else "change infrastructure"
    return "publish" if names[1:2] == ["publish"] and arguments.has("--token --api-key") else None


def _names(program: str, arguments: Arguments) -> list[str]:
    """What says what it does: the task, or else the program or script, and then the subcommands."""
    names, operands = [program], arguments.operands
    if program in _INTERPRETERS:
        if arguments.has("-c -e -m -n -p -r --check") or not operands:
            return []
        names, operands = [operands[0].rpartition("/")[2]], operands[1:]
    elif program in _TASK_RUNNERS:
        if arguments.has("-n") or not _PACKAGE_COMMANDS.isdisjoint(operands[:1]):
            return []
        names = []
    return names + [word for word in operands[:4] if re.fullmatch(r"[\w:-]+|ecto\.\w+", word)]


def _runs_a_program(program: str, operands: list[str]) -> bool:
    """As in `yarn prisma migrate deploy`, where no word is the name of a task."""
    return program in RUNNERS and operands[:1] != ["run"] and operands != ["deploy"]
