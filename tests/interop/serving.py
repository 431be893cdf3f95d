"""`serving.py PROJECT COMMAND...` runs a command beside the stand-in service of a generated `api` plugin."""

import fcntl
import os
import runpy
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
# The kubernetes example's doctor rows ask the stand-in, which refuses, not kubectl's default address.
KUBECONFIG = """
clusters: [{name: c, cluster: {server: "URL"}}]
contexts: [{name: c, context: {cluster: c}}]
current-context: c
"""

if __name__ == "__main__":
    project, *command = sys.argv[1:]
    with socket.socket() as any_socket:  # in a new network namespace, even the loopback is down
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with runpy.run_path(f"{project}/tests/service.py")["running"]() as service:
        service.token = "t0ken-apibox"
        url, kubeconfig = service.variables["APIBOX_URL"], service.root / "kubeconfig"
        kubeconfig.write_text(KUBECONFIG.replace("URL", url))
        sys.exit(
            subprocess.call(command, env={**os.environ, "APIBOX_URL": url, "KUBECONFIG": str(kubeconfig)})
        )
