"""Jobs that take input, through each of the ways in which a sandbox can offer that."""

import hashlib
import shutil
import sys
import threading

import pytest

from hermes_sdk import InputError, StreamEnvironment, Unsupported
from hermes_sdk.jobs import Jobs, directory, fifo, keeper
from tests.files.conftest import TextOnly
from tests.support.machine import wait_until
from tests.support.processes import processes_with, require_bwrap, running, unique_sleep

PYTHON = f"{sys.executable} -I -S"
with_a_keeper = pytest.mark.parametrize("way", ["keeper"])
every_way = pytest.mark.parametrize("way", ["keeper", "keeper by calls", "script", "host"])
both_kinds = pytest.mark.parametrize("way", ["keeper", "script"])


@pytest.fixture(scope="session")
def without_perl(tmp_path_factory):
    """A directory for the start of PATH, whose perl fails."""
    path = tmp_path_factory.mktemp("without-perl")
    (path / "perl").symlink_to(shutil.which("false"))
    return path


def stream(sandbox, *prefix):
    variables = [f"{name}={value}" for name, value in sandbox.environ.items()]
    return StreamEnvironment(prefix=[*prefix, "env", "-i", *variables], cwd="~/w")


@pytest.fixture
def environment(way, sandbox, without_perl, request):
    if way in ("script", "host"):
        if not shutil.which("script"):
            pytest.skip("util-linux's script is not installed")
        sandbox.environ["PATH"] = f"{without_perl}:{sandbox.environ['PATH']}"
    if way == "busybox":
        require_bwrap()
        sandbox.environ["PATH"] = tools = str(request.getfixturevalue("busybox_path"))
        busybox, root = shutil.which("busybox"), str(sandbox.home.parent)
        jail = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        jail += ["--ro-bind", busybox, busybox, "--ro-bind", tools, tools, "--symlink", tools, "/bin"]
        environment = stream(sandbox, *jail, "--bind", root, root)
    else:
        environment = TextOnly(sandbox, "dash") if way == "keeper by calls" else stream(sandbox)
    environment.on_host = way == "host"
    yield environment
    environment.cleanup()


@pytest.fixture
def jobs(environment):
    jobs = Jobs(environment)
    yield jobs
    jobs.close()


def answer(jobs, job, keys):
    """What the job prints from the keys until it waits again."""
    offset = jobs.write(job.id, keys).output_bytes
    assert jobs.wait(job.id, 60, until="input").waiting_for_input
    return jobs.read(job.id, offset)


def at_its_prompt(jobs, command, **options):
    job = jobs.start(command, **(options or {"tty": True}))
    assert jobs.wait(job.id, 60, until="input").waiting_for_input, jobs.read(job.id)
    return job


@pytest.mark.slow
@every_way
def test_a_terminal_has_a_size_an_interrupt_key_and_a_true_exit_code(jobs):
    program = "import os\nfor _ in 1, 2: input('? '); print(*os.get_terminal_size())\n"
    program += "import time\ntry: print('asleep'); time.sleep(600)\nexcept KeyboardInterrupt: os._exit(9)"
    job = at_its_prompt(jobs, f'{PYTHON} -c "{program}"', tty=True, size=(30, 100))
    assert answer(jobs, job, "é\n") == "é\r\n100 30\r\n? ".encode()
    jobs.resize(job.id, 40, 120)
    jobs.write(job.id, "\n")
    assert jobs.wait(job.id, 60, pattern=r"^120 40\nasleep$").matched
    assert not jobs.wait(job.id, 0.4, until="input").waiting_for_input
    jobs.write(job.id, "\3")
    assert jobs.wait(job.id, 60).exit_code == 9
    with pytest.raises(InputError, match="has ended"):
        jobs.write(job.id, "late\n")


@pytest.mark.slow
@pytest.mark.parametrize("way", ["keeper", "keeper by calls", "script", "busybox"])
def test_a_pipe_carries_every_byte_until_it_is_closed(jobs):
    data = bytes(range(256)) * 1200
    job = jobs.start("[ -t 0 ] || md5sum", stdin=True)
    jobs.write(job.id, data)
    assert jobs.wait(job.id, 60, until="input").waiting_for_input
    jobs.write(job.id, "\n")
    jobs.close_input(job.id)
    with pytest.raises(InputError, match=r"was closed|has ended"):
        jobs.write(job.id, "more")
    assert jobs.wait(job.id, 60).exit_code == 0
    assert jobs.read(job.id).split()[0].decode() == hashlib.md5(data + b"\n").hexdigest()


@pytest.mark.parametrize("way", ["busybox"])
def test_a_sandbox_with_nothing_to_make_a_terminal_says_what_to_install(jobs, sandbox):
    with pytest.raises(Unsupported, match="neither perl nor") as refusal:
        jobs.start("touch ran", tty=True)
    assert "Install one" in refusal.value.hint
    assert not jobs.list() and not (sandbox.work / "ran").exists()


@both_kinds
def test_a_terminal_job_has_the_shells_state_and_a_real_editor(jobs, environment):
    environment.execute("alias hi='echo alias'; greet() { echo \"$plain $1\"; }; plain=1; export SHELL=/own")
    command = 'hi; greet "$Y"; echo "$TERM [$EDITOR$PAGER] $SHELL"; env | grep -i "^_*hermes_[plo]\\|^PERL"'
    job = jobs.wait(jobs.start(command, tty=True, env={"Y": "2", "LC_ALL": "xx_YY", "PERL5OPT": "-w"}).id, 60)
    assert jobs.read(job.id).endswith(b"alias\r\n1 2\r\nxterm-256color [] /own\r\nPERL5OPT=-w\r\n")
    assert b"perl" not in jobs.read(job.id)


@pytest.mark.slow
@both_kinds
def test_long_input_arrives_whole_on_a_terminal(jobs):
    lines = ["a" * 20_000, "é" * 3000, *map(str, range(2000)), "b" * 4095, "c" * 4096]
    job = at_its_prompt(jobs, "stty -echo; md5sum")
    jobs.write(job.id, lines[0][:3000])
    jobs.write(job.id, "\n".join(lines)[3000:] + "\n")
    jobs.close_input(job.id)
    assert jobs.wait(job.id, 60).exit_code == 0
    assert jobs.read(job.id).split()[0].decode() == hashlib.md5("\n".join([*lines, ""]).encode()).hexdigest()


@with_a_keeper
def test_a_long_line_that_is_typed_ahead_reaches_a_line_editor_whole(jobs):
    job = at_its_prompt(jobs, "bash --norc", tty=True, env={"HISTFILE": ""})
    jobs.write(job.id, f'sleep 0.3\nx={"a" * 9000}; echo "<${{#x}}>"\n')
    assert jobs.wait(job.id, 60, pattern=r"<\d+>").matched == "<9000>"


@with_a_keeper
def test_a_wait_after_a_write_always_has_the_whole_answer(jobs):
    loop = "while True: print('.' * int(input('> ')), 'end')"
    job = at_its_prompt(jobs, f'{PYTHON} -c "{loop}"')
    for count in [*range(200), 300_000]:
        assert answer(jobs, job, f"{count}\n") == b"%d\r\n%b end\r\n> " % (count, b"." * count)


@pytest.mark.slow
@with_a_keeper
@pytest.mark.parametrize(
    "wait",
    [
        "select.select([0], [], [])",
        "p = select.poll(); p.register(0, select.POLLIN); p.poll()",
        "p = select.epoll(); p.register(0, select.EPOLLIN); p.register(os.pipe()[0]); p.poll()",
        "threading.Thread(target=input).start()",
        "open('/dev/tty').readline()",
    ],
)
def test_each_way_to_wait_for_the_terminal_counts(jobs, wait):
    at_its_prompt(
        jobs, f"""{PYTHON} -c "import os, select, threading; print(end='?', flush=True); {wait}" """
    )


@with_a_keeper
@pytest.mark.parametrize("wait", ["os.read(os.pipe()[0], 1)", "select.select([os.pipe()[0]], [], [])"])
def test_waiting_for_something_else_does_not_count_even_after_a_prompt(jobs, wait):
    program = f"import os, select, tty; tty.setraw(0); print(end='Name? ', flush=True); {wait}"
    job = jobs.start(f'{PYTHON} -c "{program}"', tty=True)
    assert jobs.wait(job.id, 60, pattern="Name").matched
    assert not jobs.wait(job.id, 0.3, until="input").waiting_for_input


def test_a_program_that_cannot_be_inspected_counts_while_it_reads(sandbox):
    require_bwrap()
    jail = ["--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--dev-bind", "/", "/"]
    environment = stream(sandbox, "bwrap", *jail)
    jobs = Jobs(environment)
    undumpable = "import ctypes, os, time; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)"
    try:
        job = at_its_prompt(
            jobs, f'{PYTHON} -c "{undumpable}; input(os.getpid()); print(42); time.sleep(600)"'
        )
        assert environment.execute(f"cat /proc/{int(jobs.read(job.id))}/syscall")["exit_code"] == 1
        jobs.write(job.id, "\n")
        assert jobs.wait(job.id, 60, pattern="^42").matched
        assert not jobs.wait(job.id, 0.3, until="input").waiting_for_input
    finally:
        jobs.close()
        environment.cleanup()


@with_a_keeper
def test_a_pattern_matches_earlier_output_but_none_from_before_the_last_write(jobs):
    job = at_its_prompt(jobs, r"while printf 'on \033[1m%s\033[m\n' $((n += 1)); read -r _; do :; done")
    assert jobs.wait(job.id, 60, pattern=r"^on \d$").matched == "on 1"
    answer(jobs, job, "\n")
    assert jobs.wait(job.id, 60, pattern=r"^on \d$").matched == "on 2"
    assert jobs.wait(job.id, 60, pattern=r"on \d", offset=0).matched == "on 1"
    missed = jobs.wait(job.id, 0.1, pattern="on 1")
    assert missed.running and missed.matched is None


@with_a_keeper
def test_a_pattern_is_found_at_the_end_of_a_long_line_and_not_where_that_was_divided(jobs):
    job = jobs.wait(jobs.start("head -c 1500000 /dev/zero | tr '\\0' x; echo y").id, 60)
    assert jobs.wait(job.id, 60, pattern=r"x[xy]$").matched == "xy"


@with_a_keeper
@pytest.mark.parametrize("options", [{}, {"stdin": True}], ids=["plain", "pipe"])
def test_a_wait_for_output_returns_for_what_has_not_been_read(jobs, sandbox, options):
    job = jobs.start("echo a; until [ -e go ]; do sleep 0.02; done; echo b; sleep 600", **options)
    assert jobs.wait(job.id, 600, until="output").output_bytes == 2
    jobs.read(job.id)
    threading.Timer(0.2, (sandbox.work / "go").touch).start()
    assert jobs.wait(job.id, 600, until="output").output_bytes == 4


@with_a_keeper
def test_a_write_goes_through_while_another_thread_waits(jobs):
    job, seen = at_its_prompt(jobs, "read -r x; exit $x"), []
    waiter = threading.Thread(target=lambda: seen.append(jobs.wait(job.id, 600).exit_code))
    waiter.start()
    jobs.write(job.id, "5\n")
    waiter.join()
    assert seen == [5]


@with_a_keeper
def test_talking_starts_no_process(jobs, calls):
    job = at_its_prompt(jobs, "cat")
    calls.clear()
    assert answer(jobs, job, "a\n") == b"a\r\na\r\n"
    assert jobs.resize(job.id, 10, 10).running and not calls


@pytest.mark.slow
@both_kinds
def test_a_write_to_a_job_that_does_not_read_says_how_much_was_sent(jobs, monkeypatch):
    monkeypatch.setattr(keeper, "PATIENCE", 0.3)
    monkeypatch.setattr(fifo, "PATIENCE", 1)
    job = jobs.start("sleep 600", stdin=True)
    with pytest.raises(InputError, match=r"It was sent .* of 5,000,000 bytes"):
        jobs.write(job.id, b"x" * 5_000_000)
    assert jobs.kill(job.id).killed


@with_a_keeper
def test_ctrl_c_overtakes_input_that_nobody_reads(jobs):
    job = jobs.start("sh -c 'echo asleep; exec sleep 600'", tty=True)
    jobs.wait(job.id, 60, pattern="asleep")
    jobs.write(job.id, "line\n" * 100_000)
    jobs.write(job.id, "\3")
    assert jobs.wait(job.id, 60).exit_code == 130


@pytest.mark.slow
@both_kinds
@pytest.mark.parametrize("kind_of_input", ["tty", "stdin"])
@pytest.mark.usefixtures("short_grace")
def test_closing_leaves_no_process_and_no_file(jobs, sandbox, kind_of_input):
    sleep = unique_sleep()
    job = jobs.start(f"trap '' HUP TERM; {sleep} & cat", **{kind_of_input: True})
    wait_until(lambda: running(sleep))
    jobs.poll(job.id)
    jobs.close()
    wait_until(lambda: not running(sleep) and not processes_with("cmdline", job.id))
    assert not sandbox.leftovers()


@with_a_keeper
def test_past_a_full_log_a_terminal_still_shows_its_newest_output(jobs, monkeypatch):
    monkeypatch.setattr(directory, "LONGEST_LOG", 512_000)
    job = at_its_prompt(jobs, "head -c 4000000 /dev/zero | tr '\\0' x; read -r _; echo last")
    assert jobs.poll(job.id).notices and jobs.read(job.id, 3_999_998) == b"xx"
    jobs.write(job.id, "\n")
    assert jobs.wait(job.id, 60).output_bytes == 4_000_008
    assert jobs.read(job.id, 3_999_999) == b"x\r\nlast\r\n"
    assert jobs.read(job.id, 511_999, 2) == b"x\0"


@pytest.mark.parametrize("options", [{}, {"tty": True}], ids=["plain", "tty"])
def test_a_job_on_a_full_disk_has_its_exit_code_and_a_notice(sandbox, options):
    require_bwrap()
    small = ["--size", str(1 << 18), "--tmpfs", str(sandbox.tmp)]
    environment = stream(sandbox, "bwrap", "--die-with-parent", "--dev-bind", "/", "/", *small)
    jobs = Jobs(environment)
    try:
        for _ in range(2):  # the second starts on the full disk
            job = jobs.start("cat /dev/zero 2>&- >>$TMPDIR/fill; seq 10000; exit 4", **options)
            done = jobs.wait(job.id, 60)
            assert done.exit_code == 4 and "disk" in done.notices[0]
    finally:
        jobs.close()
        environment.cleanup()


@with_a_keeper
def test_wrong_calls_are_refused_with_the_remedy(jobs):
    plain, piped = jobs.start("sleep 600").id, jobs.start("cat", stdin=True).id
    for call, words in [
        (lambda: jobs.write(plain, "x"), "tty=True"),
        (lambda: jobs.close_input(plain), "takes no input"),
        (lambda: jobs.resize(piped, 10, 10), "no terminal"),
        (lambda: jobs.write(piped, 5), "text or bytes"),
        (lambda: jobs.write(piped, "\ud800"), "surrogate"),
        (lambda: jobs.start("true", tty=True, size=(0, 80)), "1 to 1000"),
        (lambda: jobs.start("true", tty=True, size=(24, "80; id")), "1 to 1000"),
        (lambda: jobs.wait(piped, 1, until="ready"), '"input"'),
        (lambda: jobs.wait(piped, 1, pattern="(y/N"), "backslash"),
        (lambda: jobs.wait(piped, float("nan")), "seconds"),
        (lambda: jobs.wait(piped, 1, offset=-1), "negative"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.slow
@both_kinds
@pytest.mark.usefixtures("short_grace")
def test_killing_a_job_whose_shell_ignores_term_does_not_run_its_unfinished_line(jobs, sandbox):
    job = at_its_prompt(jobs, "trap '' TERM; sh", stdin=True)
    answer(jobs, job, "touch ~/finished\ntouch ~/unfinished")
    wait_until((sandbox.home / "finished").exists)
    assert jobs.kill(job.id).killed
    assert not (sandbox.home / "unfinished").exists()
