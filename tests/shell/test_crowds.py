"""Waits in a process that has very many threads."""

import threading

from hermes_sdk._waiting import POLL_SECONDS, wait_for


def limit_of_one_wait():
    limits = []
    wait_for(lambda seconds: limits.append(seconds) or True)
    return limits[0]


def test_waits_look_up_less_often_among_a_thousand_threads_and_as_usual_afterwards():
    go = threading.Event()
    threads = [threading.Thread(target=go.wait) for _ in range(1000)]
    try:
        for thread in threads:
            thread.start()
        assert 4 * POLL_SECONDS <= limit_of_one_wait() < 1
    finally:
        go.set()
    for thread in threads:
        thread.join()
    assert limit_of_one_wait() == POLL_SECONDS
