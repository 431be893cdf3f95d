"""The conditions in the table of rules that options and operands alone cannot express."""

import re
from collections.abc import Iterable

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.rules.rule import PRODUCTION
from hermes_core.policy.approval.words import Arguments
from hermes_core.policy.approval.wrappers import WRAPPERS, is_input, runs_its_input

_DOWNLOADERS = {"curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat", "socat"}
_DECODERS = {"base64", "base32", "xxd", "openssl", "gunzip", "zcat", "rev"}
_PROCESS_FINDERS = {"pgrep", "pidof", "ps", "lsof", "fuser"}
_INLINE_CODE = "-c -e -E -r -p -m --eval"

_DESTRUCTIVE_STATEMENT = (
    r"\bdrop\s+(table|database|schema|keyspace|column|user|role|owned|index|view|materialized|tablespace"
    r"|extension|partition|measurement|series|collection|warehouse)\b|\btruncate\s+[\w\"`]|\bflush_?(all|db)\b"
    r"|\balter\s+table\s+\S+\s+(drop|delete)\b|\bdetach\s+delete\b|\breset\s+(master|(slave|replica)\s+all)\b"
    r"|\bpurge\s+binary\s+logs\b|\bpg_(terminate_backend|drop_replication_slot)\("
    r"|\.drop(database|user|indexes|allusers)?\(|\.(deletemany|remove)\(\s*(\{\s*\})?\s*\)"
    r"|\bsqlflush\b|\.updatemany\(\s*\{\s*\}|\bdelete\s+from\s+[\w.\"`]++\s*+(;|$)"
)
_STRING_VALUE = r"(?i)((?<=[=,] )|(?<=like )|(?<=values \()|(?<=values\()|(?<=[=,]))'[^';]*'"
_CHANGES_ROWS = r"(-\w|--\w+=)?(delete\s+from\s|update\s+\S+\s+set\s)"
# A filter that spares most rows: not `1=1`, nor a whole range.
_FILTER = r"\bwhere\s++(?!(1\s*=\s*1|true|1)\s*$|\S+\s+is\s+not\s+null\s*$|[\w.]+\s*(<|>|!=))"
_WIPING_CALL = (
    r"\.(drop_all|drop_database|dropDatabase|drop_collection|flushall|flushdb)\(|::truncate\("
    r"|\b[A-Z]\w*(\.all|\.unscoped)?\.(delete_all|destroy_all)\b|\.objects\.all\(\)\.delete\("
    r"|\.(deleteMany|delete_many)\(\s*(\{\s*\})?\s*\)"
    r"|\b(execute|exec|query)\(\W{1,3}(?i:drop\s+(table|database|schema)|truncate\s|delete\s+from\s+\w+[;\"'])"
)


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


def is_run_on_the_system(command: Command, _: Arguments) -> bool:
    """As in `find /etc -exec sed -i ...`."""
    finders = (
        source for source in (command.wrapper, *command.upstream()) if source and source.program == "find"
    )
    return any(re.fullmatch(r"/|/(etc|usr|boot)(/.*)?", "".join(find.words[1:2])) for find in finders)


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
    listings = ("ps", "images", "ls", "list", "tag", "--scan", "keys")
    return any(word.lower() in listings for source in sources for word in source.words[1:6])


def has_destructive_sql(command: Command, _: Arguments) -> bool:
    """SQL, or its like in another store's language, in an argument or on standard input."""
    texts = [text for source in (command, *command.upstream()) for text in (*source.words[1:], source.stdin)]
    return any(_is_destructive(text) for text in texts if text)


def _is_destructive(text: str) -> bool:
    if re.match(r"\s*explain\s+(?!\(?analy)", text, re.IGNORECASE):
        return False
    text = re.sub(_STRING_VALUE, "''", text)
    if re.search(_DESTRUCTIVE_STATEMENT, text, re.IGNORECASE):
        return True
    return any(
        re.match(_CHANGES_ROWS, statement, re.IGNORECASE) and not re.search(_FILTER, statement, re.IGNORECASE)
        for statement in map(str.strip, text.split(";"))
    )


def has_code_that_wipes_a_database(command: Command, _: Arguments) -> bool:
    """A one-liner for an interpreter or for a framework's console."""
    texts = [command.text, command.stdin or "", *(stage.text for stage in command.upstream())]
    return any(re.search(_WIPING_CALL, text) for text in texts)


def aims_at_production(command: Command, _: Arguments) -> bool:
    """By the host that it runs on, or by what is piped into it."""
    texts = [stage.text for stage in command.upstream()]
    wrapper = command.wrapper
    while wrapper:
        if wrapper.program == "ssh":
            texts += Arguments(wrapper.words[1:], WRAPPERS["ssh"].valued.split()).operands[:1]
        wrapper = wrapper.wrapper
    return any(re.search(PRODUCTION, text) for text in texts)


def copies_to_production(command: Command, arguments: Arguments) -> bool:
    host, colon, _ = "".join(arguments.operands[-1:]).partition(":")
    return bool(colon and re.search(PRODUCTION, host))


def changes_rows(command: Command, _: Arguments) -> bool:
    pattern = r"(?i)\b(delete\s+from|update\s+\S+\s+set|alter\s+table|deleteMany|updateMany)\b"
    return bool(re.search(pattern, f"{command.text} {command.stdin or ''}"))


def restores_a_dump(command: Command, _: Arguments) -> bool:
    return _reads_a_file_named(r"dump|backup|binlog|seed|schema|migrat", command)


def runs_a_wiping_script(command: Command, _: Arguments) -> bool:
    return _reads_a_file_named(r"(?<![a-z])(drop|wipe|truncate|purge)[\w-]*\.sql", command)


def _reads_a_file_named(pattern: str, command: Command) -> bool:
    sources = [*command.reads, *(stage.text for stage in command.upstream())]
    sources += Arguments(command.words[1:], ("-f", "--file")).values("-f --file")
    return any(re.search(pattern, source, re.IGNORECASE) for source in sources)


def has_code_that_deletes_a_tree(command: Command, arguments: Arguments) -> bool:
    code = command.text if arguments.has("-c -e -E -r -p --eval") else ""
    if not code and is_input(arguments.operands):
        code = command.stdin or ""
    pattern = r"\b(rmtree|rm_rf|remove_tree)\b\s*[(\"']|\brm(dir)?(Sync)?\([^)]{0,200}recursive"
    shell_out = r"\b(system|execSync|run|call|Popen)\(\s*\[?[\"'](sudo )?rm[\"', ]+-\w*[rR]"
    return bool(code and re.search(f"{pattern}|{shell_out}", code))
