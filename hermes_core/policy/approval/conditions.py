"""The conditions in the table of rules that options and operands alone cannot express."""

import re
from collections.abc import Iterable

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.words import Arguments
from hermes_core.policy.approval.wrappers import WRAPPERS, is_input, runs_its_input

_DOWNLOADERS = {"curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat", "socat"}
_DECODERS = {"base64", "base32", "xxd", "openssl", "gunzip", "zcat", "rev"}
_PROCESS_FINDERS = {"pgrep", "pidof", "ps", "lsof", "fuser"}
_INLINE_CODE = "-c -e -E -r -p -m --eval"


def _any_is(programs: set[str], commands: Iterable[Command]) -> bool:
    for command in commands:
        names = [word.rpartition("/")[2] for word in command.words[:8]]
        if not programs.isdisjoint(names if command.program in WRAPPERS else names[:1]):
            return True
    return False


def _runs_output_of(programs: set[str], command: Command) -> bool:
    if command.words[0].startswith(("$(", "`")):  # as `eval "$(curl ...)"` leaves it
        return _any_is(programs, command.substituted)
    if not command.piped_from and not command.substituted:
        return False
    if re.fullmatch(r"python[\d.]*|perl|ruby|node|php|pwsh", command.program):
        arguments = Arguments(command.words[1:], in_order=True)
        if arguments.has(_INLINE_CODE):
            code = "".join(arguments.operands[:1])
            return code.startswith("$(") and _any_is(programs, command.substituted)
        if not is_input(arguments.operands) or (command.stdin and not command.substituted):
            return False
    elif not runs_its_input(command):
        return False
    return _any_is(programs, [*command.upstream(), *command.substituted])


def runs_a_download(command: Command, _: Arguments) -> bool:
    return _runs_output_of(_DOWNLOADERS, command)


def runs_decoded_text(command: Command, _: Arguments) -> bool:
    return _runs_output_of(_DECODERS, command)


def is_run_on_a_whole_tree(command: Command, _: Arguments) -> bool:
    """`find ... -exec rm` and `find ... | xargs rm` recurse without a flag that says so."""
    finders, wrapper = {"find", "fd", "fdfind"}, command.wrapper
    while wrapper:
        if wrapper.program in finders:
            return True
        if wrapper.program in ("xargs", "parallel") and _any_is(finders, wrapper.upstream()):
            return True
        wrapper = wrapper.wrapper
    return _any_is(finders, [*command.substituted, *command.upstream()])


def _kill_targets(command: Command) -> list[str]:
    rest = command.words[1:]
    if rest[:1] in (["-l"], ["-L"], ["-0"]) or rest[:2] == ["-s", "0"]:
        return []
    if rest[:1] in (["-s"], ["-n"]):
        return rest[2:]
    return rest[1:] if rest and rest[0].startswith("-") else rest


def signals_everything(command: Command, _: Arguments) -> bool:
    return not {"-1", "1", "0", "$PPID"}.isdisjoint(_kill_targets(command))


def signals_found_processes(command: Command, arguments: Arguments) -> bool:
    sources = [*command.substituted, *command.upstream()]
    return not arguments.has("-0") and _any_is(_PROCESS_FINDERS, sources)


def discards_working_files(command: Command, arguments: Arguments) -> bool:
    """`git restore --staged` only unstages."""
    return not arguments.has("-S --staged") or arguments.has("-W --worktree")


def takes_a_whole_listing(command: Command, _: Arguments) -> bool:
    """As in `docker rm $(docker ps -aq)`."""
    sources = [*command.substituted, *command.upstream()]
    return any(word in ("ps", "images", "ls") for source in sources for word in source.words[1:3])


def has_destructive_sql(command: Command, _: Arguments) -> bool:
    texts = [text for source in (command, *command.upstream()) for text in (source.text, source.stdin or "")]
    pattern = (
        r"\bdrop\s+(table|database|schema)\b|\btruncate\s+\w|\bflush(all|db)\b|\.drop(database)?\("
        r"|\bdelete\s+from\s+[\w.\"`]++\s*+(;|$)"
    )
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts)


def has_code_that_deletes_a_tree(command: Command, arguments: Arguments) -> bool:
    code = command.text if arguments.has("-c -e -E -r -p --eval") else ""
    if not code and is_input(arguments.operands):
        code = command.stdin or ""
    pattern = r"\b(rmtree|rm_rf|remove_tree)\b\s*[(\"']|\brm(dir)?Sync\([^)]{0,200}recursive"
    shell_out = r"\b(system|execSync|run|call|Popen)\(\s*\[?[\"'](sudo )?rm[\"', ]+-\w*[rR]"
    return bool(code and re.search(f"{pattern}|{shell_out}", code))
