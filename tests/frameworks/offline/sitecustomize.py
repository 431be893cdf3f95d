"""Stops and records each attempt of a Python process to reach another host."""

import os
import sys

LOOPBACK = (None, "", "localhost", "127.0.0.1", "::1")


def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        with open(os.environ["HERMES_TEST_ATTEMPTS"], "a") as attempts:
            attempts.write(f"{sys.argv[0]}: {host}\n")
        raise OSError(f"The tests are offline, so {host} cannot be reached.")


sys.addaudithook(refuse)
