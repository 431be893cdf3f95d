import subprocess
import time
from pathlib import Path


def get_process_start_time(pid: int) -> int | None:
    """A number that differs when the id has passed to another process. None when there is no such process."""
    try:
        if Path("/proc/self/stat").exists():
            return int(Path(f"/proc/{int(pid)}/stat").read_bytes().rpartition(b")")[2].split()[19])
        started = subprocess.check_output(
            ["/bin/ps", "-o", "lstart=", "-p", str(pid)], text=True, env={"LC_ALL": "C"}
        )
        return int(time.mktime(time.strptime(started.strip())))
    except (OSError, subprocess.CalledProcessError):
        return None
