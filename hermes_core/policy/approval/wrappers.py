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
    "bunx": Wrapper("-p --package"),
    "chroot": Wrapper("--userspec --groups", skip=1),
    "chrt": Wrapper(skip=1),
    "command": Wrapper(unless="-v -V"),
    "cross-env": Wrapper(),
    "ddev": Wrapper(),
    "doas": Wrapper("-u -C"),
    "dotenv": Wrapper("-e -f -c -v"),
    "env": Wrapper("-u -C --unset --chdir", script="-S --split-string"),
    "eval": Wrapper(joins=True),
    "exec": Wrapper("-a"),
    "flock": Wrapper("-w -E --timeout --wait", skip=1, script="-c --command"),
    "gosu": Wrapper(skip=1),
    "ionice": Wrapper("-c -n --class --classdata"),
    "lando": Wrapper(),
    "ltrace": Wrapper("-o -e -p -s"),
    "nice": Wrapper("-n --adjustment"),
    "npx": Wrapper("-p --package", script="-c --call"),
    "nsenter": Wrapper("-t --target"),
    "parallel": Wrapper("-j -n -N -I -a --jobs", joins=True),
    "pkexec": Wrapper("--user"),
    "pdsh": Wrapper("-w -l", joins=True),
    "pssh": Wrapper("-h -H -l -p -t", joins=True),
    "pnpx": Wrapper(),
    "runuser": _SWITCH_USER,
    "sail": Wrapper(),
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
    "uvx": Wrapper("-p -w --from --with --python --index --index-url"),
    "watch": Wrapper("-n --interval", joins=True),
    "xargs": Wrapper("-a -d -E -I -J -L -n -P -s --max-args --max-procs --delimiter --arg-file"),
}
# Programs that run a command after one of these subcommands.
RUNNERS = {
    **dict.fromkeys(("poetry", "pipenv", "pdm", "pixi", "pipx", "hatch", "rye"), ("run",)),
    **dict.fromkeys(("conda", "mamba", "micromamba"), ("run",)),
    **dict.fromkeys(("doppler", "op", "infisical", "dotenvx", "railway", "heroku", "hermes"), ("run",)),
    **dict.fromkeys(("bundle", "mise", "asdf", "pyenv", "rbenv", "aws-vault", "direnv"), ("exec",)),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("exec", "dlx", "x")),
    "hermes-terminal": ("run",),
    "hermes_core": ("run",),
    "uv": ("run",),
}
_RUNNER_OPTIONS = (
    "-a -c -e -n -p -w -C -F --app --backend --config --cwd --dir --directory --env --env-file --environment"
    " --extra --filter --from --group --name --package --prefix --profile --project --python --service --set"
    " --session"
    " --spec --timeout --with --workspace"
)
# Scripts that are a framework's command line, as in `python manage.py flush`.
_FRAMEWORK_SCRIPTS = ("manage.py", "artisan", "console", "rails", "rake", "hermes", "hermes-terminal", "ace")
# pnpm, yarn and bun run an installed program by its bare name.
_PACKAGE_PROGRAMS = (
    *("prisma", "drizzle-kit", "knex", "sequelize", "sequelize-cli", "typeorm", "mikro-orm", "supabase"),
    *("cdk", "sst", "serverless", "sls", "wrangler", "vercel", "netlify", "firebase", "eas", "rimraf"),
    *("changeset", "lerna", "semantic-release", "release-it", "vsce", "gh-pages"),
)
_INTERPRETERS = ("python", "php", "ruby", "node")
SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "$shell"})
_OTHERS = frozenset(
    {"find", "fd", "fdfind", "git", "trap", "alias", "source", ".", "{", "!", "tmux", "adb", "at", "batch"}
)
# Programs that run the value of one of these options on another machine.
_SCRIPT_OPTIONS = {
    "ansible": "-a --args",
    "fly": "-C --command",
    "flyctl": "-C --command",
    "gcloud": "--command",
    "vagrant": "-c --command",
}
_CONTAINER_CLIENTS = frozenset({"docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc"})
_CONTAINER_OPTIONS = (
    "-c -e -n -p -u -v -w --container --entrypoint --env --env-file --mount --name --namespace --network"
    " --platform --publish --user --volume --workdir"
)
_ALL = WRAPPERS.keys() | _CONTAINER_CLIENTS | RUNNERS.keys() | _SCRIPT_OPTIONS.keys() | SHELLS | _OTHERS


def wrapped(command: Command) -> Iterator[list[str] | str]:
    """What the command runs in turn: argument vectors and scripts."""
    program, rest = command.program, command.words[1:]
    if program not in _ALL and not command.words[0].startswith(("$", "`")):
        if program.startswith(_INTERPRETERS):
            yield from _module_or_script(program, rest)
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
    elif program in _SCRIPT_OPTIONS:
        options = _SCRIPT_OPTIONS[program]
        if program == "ansible" or "ssh" in rest[:3]:
            yield from Arguments(rest, options.split()).values(options)
    elif program == "tmux":
        if rest[:1] and rest[0] in ("new", "new-session", "new-window", "split-window", "send", "send-keys"):
            operands = Arguments(rest[1:], ("-s", "-t", "-n", "-c", "-x", "-y"), in_order=True).operands
            yield from operands[:1] if rest[0].startswith("send") else [" ".join(operands)]
    elif program == "adb":
        if "shell" in rest[:3]:
            yield " ".join(rest[rest.index("shell") + 1 :])
    elif program in ("at", "batch"):
        yield from _literal_input(command)
    elif program == "trap":
        yield from Arguments(rest).operands[:1]
    elif program == "alias":
        yield from (word.partition("=")[2] for word in rest)
    elif program in RUNNERS:
        yield from _after_subcommand(program, rest)
    elif program in _CONTAINER_CLIENTS:
        yield from _in_container(program, rest)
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


def _module_or_script(program: str, rest: list[str]) -> Iterator[list[str]]:
    start = 0
    while start < len(rest) and rest[start].startswith("-"):
        if rest[start].startswith("-m") and program.startswith("python"):
            yield [word for word in (rest[start][2:], *rest[start + 1 :]) if word]
            return
        start += 2 if rest[start] in ("-W", "-X", "-d") else 1
    if start < len(rest) and rest[start].rpartition("/")[2] in _FRAMEWORK_SCRIPTS:
        yield rest[start:]


def _after_subcommand(program: str, rest: list[str]) -> Iterator[list[str] | str]:
    valued = _RUNNER_OPTIONS.split()
    words = Arguments(rest, valued, in_order=True).operands
    if (program, *words[:1]) == ("uv", "tool"):
        words = words[1:]
    if not words:
        return
    if words[0] in RUNNERS[program]:
        words = Arguments(words[1:], valued, in_order=True).operands
        if program in ("aws-vault", "mise") and "--" in words:
            words = words[words.index("--") + 1 :]
        elif program in ("aws-vault", "direnv"):
            words = words[1:]
        yield words[0] if len(words) == 1 else words
    elif program in ("pnpm", "yarn", "bun") and words[0] in _PACKAGE_PROGRAMS:
        yield words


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


def _in_container(program: str, rest: list[str]) -> Iterator[list[str]]:
    """A new container has nothing to lose unless something is mounted into it."""
    for index, verb in enumerate(rest[:8]):
        if verb in ("exec", "run"):
            arguments = Arguments(rest[index + 1 :], _CONTAINER_OPTIONS.split(), in_order=True)
            composed = (
                program == "docker-compose" or "compose" in rest[:index]
            )  # it has the project's volumes
            if verb == "exec" or composed or arguments.has("-v --volume --mount"):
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
