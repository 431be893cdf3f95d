"""What every backend must do, written once and played on each real engine."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from tests.support.machine import wait_until

AT_ONCE = 50
UNUSED = {
    "modal_image": "another:1",
    "docker_network": False,
    "singularity_image": "/another.sif",
    "ssh_host": "another.invalid",
    "vercel_runtime": "python3.13",
}
"""For each family of backends, a setting that only it uses, with a value that is not the default."""


@contextmanager
def in_the_foreground(session, command):
    """The command is running throughout the block, and is then cancelled."""
    started, cancel = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            session.run, f"echo started; {command}", cancel=cancel, on_output=lambda text: started.set()
        )
        try:
            wait_until(lambda: started.is_set() or running.done(), 60)
            yield
        finally:
            cancel.set()
        assert running.result().cancelled, "the command had ended first"


def count_sleeping(session, seconds):
    """How many processes in the sandbox are `sleep SECONDS`, whoever owns them. `seconds` is a pattern."""
    listing = "for file in /proc/[0-9]*/cmdline; do tr '\\0' ' ' <$file; echo; done 2>/dev/null"
    return int(session.exec(f"{listing} | grep -c '^sleep {seconds} $'").stdout)


def nothing_waits_for_the_foreground(session):
    """Fifty processes, a file read and a job kill all end while the shell is still in `sleep 60`."""

    def meet_the_others(number):
        """None can end before all have started."""
        meet = f": >met.{number}; until set -- met.*; [ $# = {AT_ONCE} ]; do sleep 1; done"
        script = f'{meet}; cat; echo "$GIVEN {number}" >&2; exit {number}'
        done = session.exec(script, stdin=bytes([number, 255]), timeout=60)
        return done.stdout, done.stderr, done.exit_code

    session.run('cd "$(mktemp -d)" && export GIVEN=exported && printf "a\\0b" >file')
    job = session.jobs.start("sleep 987 & wait")
    wait_until(lambda: count_sleeping(session, 987) == 1)
    with in_the_foreground(session, "sleep 60"), ThreadPoolExecutor(AT_ONCE + 2) as pool:
        processes = pool.map(meet_the_others, range(AT_ONCE))
        content, killed = pool.submit(session.read_file, "file"), pool.submit(session.jobs.kill, job.id)
        assert list(processes) == [(bytes([n, 255]), b"exported %d\n" % n, n) for n in range(AT_ONCE)]
        assert content.result() == b"a\0b"
        assert (killed.result().running, killed.result().killed) == (False, True)
        assert count_sleeping(session, 987) == 0
    assert session.run("echo $GIVEN").output == "exported\n"


def only_a_used_setting_replaces_the_sandbox(session, configure, **used):
    """`configure` writes settings of `terminal`. `used` holds one that this backend depends on."""
    family = session.backend.partition("_")[0]
    job = session.jobs.start("sleep 900")

    configure(**{key: value for key, value in UNUSED.items() if not key.startswith(family)})
    session.reload()
    assert session.run("true").notices == []
    assert session.jobs.poll(job.id).running

    configure(**used)
    session.reload()
    assert "the sandbox was recreated" in " ".join(session.run("true").notices)
    assert not session.jobs.poll(job.id).running


def a_cancel_ends_the_creation(session, is_under_way):
    """Creating the sandbox must be stuck for good, so that only the cancel can end it."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(session.run, "true")
        try:
            wait_until(lambda: running.done() or is_under_way(), 60)
            assert not wait([running], 1).done, running.result()
        finally:
            session.cancel()
        assert running.result(20).cancelled
    wait_until(lambda: not is_under_way())


def another_users_process_is_killed_whole(session, user):
    """One child ignores TERM. Another has left the tree, and only its owner may read its variables."""
    script = "(setsid sleep 981 &); (trap '' TERM; exec sleep 982) & echo started; sleep 983"
    session.exec("setsid sleep 984 >/dev/null 2>&1 &", user=user)

    done = session.exec(script, user=user, timeout=3)

    assert (done.stdout, done.exit_code, done.timed_out, done.notices) == (b"started\n", 124, True, [])
    assert count_sleeping(session, "98[123]") == 0
    assert count_sleeping(session, 984) == 1  # an earlier process's daemon is spared
