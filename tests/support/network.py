"""A site on this host's loopback, and what a sandbox under an allowlist can and cannot do with it."""

import http.server
import json
import socket
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.support.machine import write

LISTED, UNLISTED = "127.0.0.2", "127.0.0.3"
NAMES = {"files.test": LISTED, "other.test": LISTED, "inner.test": UNLISTED}
ALLOW = ["files.test", "inner.test", LISTED]
FETCH = "python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'"


def resolve_test_names(monkeypatch):
    """Stands in for DNS, which knows only NAMES. Returns the list of the names that were looked up."""
    real, asked = socket.getaddrinfo, []

    def getaddrinfo(host, *args, **kwargs):
        if host and not host.startswith("127."):
            asked.append(host)
            if host not in NAMES:
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(NAMES.get(host, host), *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return asked


class _Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path))
        if not self.path.startswith("/to/"):
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", f"http://{self.path[4:]}:{self.server.port}/hello")
        self.send_header("Content-Length", "0")
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def site(directory, host=LISTED):
    write(directory / "hello", "hello")
    with http.server.ThreadingHTTPServer((host, 0), partial(_Handler, directory=directory)) as server:
        server.port, server.seen, server.directory = server.server_address[1], [], directory
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _publish(directory):
    """A package index with one wheel, and a git repository."""
    (directory / "simple/tiny").mkdir(parents=True)
    with zipfile.ZipFile(directory / "simple/tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('installed')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    write(directory / "source/note", "cloned\n")
    commit = "git -c user.name=Test -c user.email=test@example.invalid commit -qm first"
    script = f"cd source && git init -q && git add . && {commit} && git clone -q --bare . ../repo.git"
    subprocess.run(
        f"{script} && git -C ../repo.git update-server-info", shell=True, check=True, cwd=directory
    )


def only_the_allowlist_is_reached(session, machine):
    """The session allows ALLOW, has the audit log on, and has python3 and git."""
    pip = next(Path("/usr/share/python-wheels").glob("pip-*.whl"))
    with site(machine.root / "site") as server, site(machine.root / "private", UNLISTED) as private:
        _publish(server.directory)
        url = f"http://files.test:{server.port}"
        session.upload(pip, "pip.whl")
        install = (
            f"python3 pip.whl/pip --isolated -q install -t lib -i {url}/simple --trusted-host files.test"
        )
        done = session.run(
            f"{install} --disable-pip-version-check tiny 2>log && python3 lib/tiny.py && "
            f"git clone -q {url}/repo.git && cat repo/note || cat log"
        )
        assert (done.output, done.notices) == ("installed\ncloned\n", [])
        assert session.exec(f"{FETCH} {url}/to/files.test").stdout == b"hello\n"
        server.seen.clear()

        unlisted = f"other.test:{server.port}"
        for target, named in (
            (f"http://{unlisted}/hello", f"{unlisted}: it is not in terminal.network_allow"),
            (f"https://{unlisted}/hello", unlisted),
            (f"{url}/to/other.test", unlisted),
            (f"http://inner.test:{private.port}/hello", f"its address {UNLISTED} is not public"),
        ):
            refused = session.run(f"{FETCH} {target}")
            assert refused.exit_code == 1 and "403" in refused.output
            assert len(refused.notices) == 1 and named in refused.notices[0]
        direct = session.run(f"no_proxy='*' {FETCH} http://{LISTED}:{server.port}/hello")
        assert "Connection refused" in direct.output
        assert session.run("grep -o '^ *[a-z0-9]*:' /proc/net/dev").output.split() == ["lo:"]
        assert (server.seen, private.seen) == ([(f"files.test:{server.port}", "/to/other.test")], [])

    lines = [json.loads(line) for line in audit_log(machine).read_text().splitlines()]
    refusals = [line["command"] for line in lines if line["verdict"] == "refused"]
    assert refusals == [f"connect {unlisted}"] * 3 + [f"connect inner.test:{private.port}"]

    job = session.jobs.start("printf inside >page; exec python3 -um http.server -b 127.0.0.1 8000")
    assert session.jobs.wait(job.id, 120, pattern="Serving").matched
    assert session.run(f"{FETCH} http://localhost:8000/page").output == "inside\n"
    with socket.create_connection(("127.0.0.1", session.expose(8000).host_port), 60) as client:
        client.sendall(b"GET /page HTTP/1.0\r\n\r\n")
        assert client.makefile("rb").read().endswith(b"inside")


def audit_log(machine):
    return machine.root / "audit.jsonl"


def allowlist_settings(machine):
    return {
        "terminal.network": "allowlist",
        "terminal.network_allow": ALLOW,
        "audit.enabled": True,
        "audit.path": str(audit_log(machine)),
    }
