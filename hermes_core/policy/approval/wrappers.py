"""Programs that run other commands, and where those commands stand in their arguments."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.words import Arguments, decode_escapes, is_assignment


class Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a value."""
    skip: int = 0
    """How many operands stand before the command."""
    script: str = ""
    """Its options whose value is a script."""
    joins: bool = False
    """Whether it joins its operands into a script."""
    unless: str = ""
    """Options with which it runs nothing."""


_PLAIN = (
    "builtin busybox caffeinate catchsegv chronic coproc eatmydata fakeroot nocorrect noglob nohup"
    " proxychains setsid systemd-inhibit toybox torsocks unbuffer valgrind xvfb-run"
)
_SWITCH_USER = Wrapper("-s -g -G -u --shell --group --user", script="-c --command")
WRAPPERS = dict.fromkeys(_PLAIN.split(), Wrapper()) | {
    "chroot": Wrapper("--userspec --groups", skip=1),
    "chrt": Wrapper(skip=1),
    "command": Wrapper(unless="-v -V"),
    "doas": Wrapper("-u -C"),
    "env": Wrapper("-u -C --unset --chdir", script="-S --split-string"),
    "eval": Wrapper(joins=True),
    "exec": Wrapper("-a"),
    "flock": Wrapper("-w -E --timeout --wait", skip=1, script="-c --command"),
    "gosu": Wrapper(skip=1),
    "ionice": Wrapper("-c -n --class --classdata"),
    "ltrace": Wrapper("-o -e -p -s"),
    "nice": Wrapper("-n --adjustment"),
    "npx": Wrapper("-p --package", script="-c --call"),
    "nsenter": Wrapper("-t --target"),
    "parallel": Wrapper("-j -n -N -I -a --jobs", joins=True),
    "pkexec": Wrapper("--user"),
    "runuser": _SWITCH_USER,
    "script": Wrapper(script="-c --command"),
    "sg": Wrapper(skip=1, script="-c", joins=True),
    "ssh": Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w", skip=1, joins=True),
    "sshpass": Wrapper("-p -f -d -P"),
    "stdbuf": Wrapper("-i -o -e"),
    "strace": Wrapper("-o -e -p -s -u -E -P"),
    "su": _SWITCH_USER,
    "sudo": Wrapper("-u -g -h -p -C -D -R -r -t -T -U --user --group --chdir --prompt", unless="-l -e"),
    "systemd-run": Wrapper("-p -u -E --unit --property"),
    "taskset": Wrapper(skip=1),
    "time": Wrapper("-f -o --format --output"),
    "timeout": Wrapper("-k -s --kill-after --signal", skip=1),
    "unshare": Wrapper(),
    "watch": Wrapper("-n --interval", joins=True),
    "xargs": Wrapper("-a -d -E -I -J -L -n -P -s --max-args --max-procs --delimiter --arg-file"),
}
RUNNERS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "conda", "pixi"), "run"),
    **dict.fromkeys(("bundle", "npm", "pnpm", "yarn"), "exec"),
}
SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "$shell"})
_OTHERS = frozenset({"find", "fd", "fdfind", "git", "trap", "alias", "source", ".", "{", "!"})
_CONTAINER_CLIENTS = frozenset({"docker", "docker-compose", "podman", "kubectl"})
_CONTAINER_OPTIONS = (
    "-c -e -n -p -u -v -w --container --entrypoint --env --env-file --mount --name --namespace --network"
    " --platform --publish --user --volume --workdir"
)
_ALL = WRAPPERS.keys() | _CONTAINER_CLIENTS | RUNNERS.keys() | SHELLS | _OTHERS


def wrapped(command: Command) -> Iterator[list[str] | str]:
    """What the command runs in turn: argument vectors and scripts."""
    program, rest = command.program, command.words[1:]
    if program not in _ALL and not command.words[0].startswith(("$", "`")):
        return
    if program == "xargs" and (feed := command.piped_from) and feed.program == "echo":
        rest += feed.words[1:]
    if program in WRAPPERS:
        yield from _after_options(WRAPPERS[program], rest)
    elif program in SHELLS:
        arguments = _shell_arguments(rest)
        if arguments.has("-c") and not arguments.has("-n"):
            yield from arguments.operands[:1]
    elif program == "find":
        yield from _find_actions(rest)
    elif program in ("fd", "fdfind"):
        starts = [i for i, word in enumerate(rest) if word in ("-x", "-X", "--exec", "--exec-batch")]
        yield from (rest[start + 1 :] for start in starts[:1])
    elif program == "git":
        yield from _git(rest)
    elif program == "trap":
        yield from Arguments(rest).operands[:1]
    elif program == "alias":
        yield from (word.partition("=")[2] for word in rest)
    elif program in RUNNERS:
        if rest[:1] == [RUNNERS[program]]:
            yield Arguments(rest[1:], ("--with", "--python", "--project", "-n"), in_order=True).operands
    elif program in _CONTAINER_CLIENTS:
        yield from _in_container(rest)
    elif found := re.fullmatch(r"(?:\$\(|`)(?:which|command -v|echo) (\S+)[)`]", command.words[0]):
        yield [found[1], *rest]
    elif program not in ("source", "."):  # after `$SUDO`, or a keyword that followed `time`
        yield list(dropwhile(lambda word: word.startswith("$"), rest))
    if runs_its_input(command):
        yield from _literal_input(command)


def runs_its_input(command: Command) -> bool:
    """Whether it is a shell that takes its script from standard input or from `<(...)`."""
    program, rest = command.program, command.words[1:]
    if program in ("sudo", "su", "ssh"):
        wrapper = WRAPPERS[program]
        arguments = Arguments(rest, wrapper.valued.split(), in_order=program == "sudo")
        if program == "sudo":
            return arguments.has("-s -i") and not arguments.operands
        return not arguments.has("-c --command") and (program == "su" or len(arguments.operands) == 1)
    if program not in SHELLS and program not in ("source", "."):
        return False
    arguments = _shell_arguments(rest)
    return not arguments.has("-c -n") and (arguments.has("-s") or is_input(arguments.operands))


def is_input(operands: list[str]) -> bool:
    """Whether an interpreter with these operands reads its program from a pipe."""
    return not operands or operands[0] in ("-", "/dev/stdin") or operands[0].startswith("<(")


def _shell_arguments(rest: list[str]) -> Arguments:
    words = ["-" + word[1:] if word.startswith("+") else word for word in rest]
    return Arguments(words, ("-o", "-O", "--rcfile", "--init-file"), in_order=True)


def _after_options(wrapper: Wrapper, rest: list[str]) -> Iterator[list[str] | str]:
    valued = f"{wrapper.valued} {wrapper.script}".split()
    if wrapper is _SWITCH_USER:  # its options may follow the user's name
        yield from Arguments(rest, valued).values(wrapper.script)
    for skip in (wrapper.skip, 0) if wrapper.skip else (0,):
        arguments = Arguments(rest, valued, in_order=True)
        if arguments.has(wrapper.unless):
            return
        rest = arguments.operands[skip:]
        yield from (" ".join([script, *rest]) for script in arguments.values(wrapper.script))
    start = next((i for i, word in enumerate(rest) if word != "-" and not is_assignment(word)), len(rest))
    yield " ".join(rest) if wrapper.joins else rest[start:]


def _find_actions(rest: list[str]) -> Iterator[list[str]]:
    action: list[str] | None = None
    for word in [*rest, ";"]:
        if action is None:
            action = [] if word in ("-exec", "-execdir", "-ok", "-okdir") else None
        elif word in (";", "+"):
            yield action
            action = None
        else:
            action.append(word)


def _in_container(rest: list[str]) -> Iterator[list[str]]:
    """A new container has nothing to lose unless something is mounted into it."""
    for index, verb in enumerate(rest[:6]):
        if verb in ("exec", "run"):
            arguments = Arguments(rest[index + 1 :], _CONTAINER_OPTIONS.split(), in_order=True)
            if verb == "exec" or arguments.has("-v --volume --mount"):
                operands = arguments.operands
                yield operands[operands.index("--") + 1 :] if "--" in operands[:4] else operands[1:]
            return


def _git(rest: list[str]) -> Iterator[list[str] | str]:
    if rest and rest[0].startswith("-"):  # so that `git -C dir push` is seen as `git push`
        operands = Arguments(rest, ("-C", "-c", "--git-dir", "--work-tree"), in_order=True).operands
        if operands:
            yield ["git", *operands]
    elif rest[:2] == ["submodule", "foreach"]:
        yield " ".join(Arguments(rest[2:], in_order=True).operands)


def _literal_input(command: Command) -> Iterator[str]:
    for source in (command, *command.upstream(), *command.substituted):
        if source.stdin is not None:
            yield source.stdin
        if source.program in ("echo", "printf"):
            text = " ".join(Arguments(source.words[1:], in_order=True).operands)
            yield decode_escapes(re.sub(r"^%s", "", text))
