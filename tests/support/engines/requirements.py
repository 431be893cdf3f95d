"""Why an engine cannot run on this machine: it is not installed, or the kernel refuses it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("HERMES_TEST_ENGINES_DIR") or "/var/tmp/hermes-terminal-engines")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Each prints the kernel's own words when it fails. They run in namespaces that end with them.
PROBES = {
    "namespaces": "true",
    "overlay mounts": "mount -t tmpfs t /mnt && cd /mnt && mkdir l u w m && "
    "mount -t overlay -o lowerdir=l,upperdir=u,workdir=w o m",
    "bridges": "ip link add probe type bridge && ip link add name left type veth peer name right",
    "control groups": "cd /sys/fs/cgroup && { [ -e cgroup.procs ] || cd memory; } && "
    'rmdir "$(mktemp -d -p .)"',
    "user namespaces": "unshare --user --map-root-user --mount true",
    "FUSE": ": </dev/fuse",
}
REFUSAL = (
    "not permitted|denied|not supported|read-only|no such (device|file)|no space|unknown (device|filesystem)"
)


def missing(programs, built):
    """What is not installed, in words, or None."""
    absent = [name for name in ("unshare", *programs) if not shutil.which(name, path=SYSTEM_PATH)]
    absent += [str(CACHE / name) for name in built if not (CACHE / f"{name}.done").exists()]
    if absent:
        return f"it is not installed (no {', '.join(absent)}); run `make engines`"
    if os.geteuid() != 0:
        return "its private daemon needs root"
    if CACHE.stat().st_uid != 0:
        return f"{CACHE} does not belong to root"
    return None


def refused(features):
    """What the kernel refuses, in words, or None."""
    for feature in ("namespaces", *features):
        probe = subprocess.run(
            ["unshare", "--net", "--mount", "--pid", "--fork", "sh", "-c", PROBES[feature]],
            env={"PATH": SYSTEM_PATH},
            capture_output=True,
            text=True,
        )
        if probe.returncode:
            # A mistake in a probe must not pass for a refusal, since a refusal excuses a skip.
            assert re.search(REFUSAL, probe.stderr, re.I), f"The probe of {feature} broke: {probe.stderr}"
            return f"the kernel refuses {feature}: {probe.stderr.strip()}"
    return None
