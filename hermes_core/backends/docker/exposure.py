"""Whether an option lets a command reach the host. One that is not known to be harmless does."""

import re

from hermes_core.backends.docker.options import Option

_HARMLESS = re.compile(
    r"add-host|blkio-weight|cap-drop|cpus|cpu-.*|cpuset-.*|dns.*|domainname|env|env-file|expose|health-.*"
    r"|hostname|init|interactive|label|memory.*|network-alias|no-healthcheck|pids-limit|platform|publish"
    r"|publish-all|pull|quiet|read-only|restart|shm-size|stop-.*|storage-opt|tmpfs|tty|ulimit|user|workdir"
)
_HARMLESS_VALUES = {
    "cgroupns": r"private",
    "ipc": r"none|private|shareable",
    # Another network may be the host's under its ID, or hold containers that matter.
    "network": r"none|bridge|default|private",
    "security-opt": r"no-new-privileges([=:]true)?",
    "volume": r"[^:]*",  # with no source, a volume is new and empty
}


def reaches_host(option: Option) -> bool:
    if option.is_off or _HARMLESS.fullmatch(option.name):
        return False
    if option.name == "mount":
        # The last type wins, and the engine reads quotes, so nothing else may look like a type.
        return "type=tmpfs" not in option.value.split(",") or option.value.lower().count("type") > 1
    harmless = _HARMLESS_VALUES.get(option.name)
    return not (harmless and re.fullmatch(harmless, option.value))
