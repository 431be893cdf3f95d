"""The settings that this product reads. Every other key is kept as it is."""

import re
from typing import Any, NamedTuple

from hermes_sdk._kinds import BOOLEAN, MAPPING, TEXT, VARIABLE_NAME, Kind, list_of, matching, number, one_of

KeyPath = tuple[str, ...]


class Setting(NamedTuple):
    kind: Kind
    default: Any


def _directory(value: Any) -> str:
    text: str = TEXT.read(value)
    return "" if text.strip() in (".", "auto", "cwd") else text


class WrongEntry(ValueError):
    """Its argument is the entry of a list that is at fault."""


def _place(value: Any) -> str:
    from hermes_core.config.hosts import Place

    try:
        return str(Place.parse(TEXT.read(value).strip(), wildcard=True))
    except ValueError:
        raise WrongEntry(value) from None


_IMAGE = "nousresearch/hermes-sandbox:desktop"
_MAX_SECONDS = 1_000_000_000  # beyond this, the system's timers overflow
_BACKEND = matching("the name of a backend", re.compile(r"\w([\w.-]*\w)?", re.ASCII), lower=True)
_SECONDS = number("a number of seconds above 0", lambda n: 0 < n <= _MAX_SECONDS)
_MEGABYTES = number("a whole number of MB, 0 or more", lambda n: n >= 0, as_type=int)
_TEXTS = list_of("a list of text, such as [a, b]", TEXT)
_PLUGINS = list_of("a list of plugin names", TEXT, words=True)
_VARIABLES = list_of("a list of variable names", matching("a name", VARIABLE_NAME), words=True)
_PLACES = list_of(
    "a list of which each entry is a host, *.host, host:port or an address", Kind("", _place), words=True
)
_NETWORK = one_of(["default", "none", "allowlist"], dict.fromkeys(("off", "false", "no"), "none"))
# Hermes Agent's `smart` asks a model. There is none here, so a person is asked.
_APPROVAL_MODE = one_of(["manual", "off"], {"smart": "manual", "false": "off", "no": "off"})

SETTINGS: dict[str, Setting] = {
    "terminal.backend": Setting(_BACKEND, "local"),
    "terminal.allowed_backends": Setting(list_of("a list of backend names", _BACKEND, words=True), None),
    "terminal.cwd": Setting(Kind("a path", _directory), ""),
    "terminal.timeout": Setting(_SECONDS, 180),
    "terminal.lifetime_seconds": Setting(_SECONDS, 300),
    "terminal.max_output_bytes": Setting(
        number("a whole number of bytes above 0", lambda n: n > 0, as_type=int), 1_000_000
    ),
    "terminal.env_passthrough": Setting(_VARIABLES, []),
    "terminal.shell_init_files": Setting(_TEXTS, []),
    "terminal.auto_source_bashrc": Setting(BOOLEAN, False),
    "terminal.network": Setting(_NETWORK, "default"),
    "terminal.network_allow": Setting(_PLACES, []),
    "terminal.network_deny": Setting(_PLACES, []),
    "terminal.sandbox_dir": Setting(TEXT, ""),
    "terminal.container_cpu": Setting(
        number("a number of CPUs, 0 or more", lambda n: n >= 0, as_type=float), 1.0
    ),
    "terminal.container_memory": Setting(_MEGABYTES, 5120),
    "terminal.container_disk": Setting(_MEGABYTES, 51200),
    "terminal.container_persistent": Setting(BOOLEAN, True),
    "terminal.docker_image": Setting(TEXT, _IMAGE),
    "terminal.docker_volumes": Setting(_TEXTS, []),
    "terminal.docker_env": Setting(MAPPING, {}),
    "terminal.docker_forward_env": Setting(_VARIABLES, []),
    "terminal.docker_extra_args": Setting(_TEXTS, []),
    "terminal.docker_network": Setting(BOOLEAN, True),
    "terminal.docker_mount_cwd_to_workspace": Setting(BOOLEAN, False),
    "terminal.docker_run_as_host_user": Setting(BOOLEAN, False),
    "terminal.docker_persist_across_processes": Setting(BOOLEAN, True),
    "terminal.docker_snap_compat": Setting(BOOLEAN, False),
    "terminal.docker_shm_size": Setting(TEXT, "1g"),
    "terminal.docker_pids_limit": Setting(
        number("a whole number, 0 or more", lambda n: n >= 0, as_type=int), 1024
    ),
    "terminal.singularity_image": Setting(TEXT, f"docker://{_IMAGE}"),
    "terminal.modal_image": Setting(TEXT, _IMAGE),
    "terminal.modal_mode": Setting(one_of(["auto", "direct", "managed"]), "auto"),
    "terminal.daytona_image": Setting(TEXT, _IMAGE),
    "terminal.vercel_image": Setting(TEXT, "vercel/sandbox/universal:latest"),
    "terminal.vercel_runtime": Setting(TEXT, ""),
    "terminal.vercel_base_url": Setting(TEXT, ""),
    "terminal.ssh_host": Setting(TEXT, ""),
    "terminal.ssh_user": Setting(TEXT, ""),
    "terminal.ssh_port": Setting(number("a port from 1 to 65535", lambda n: 0 < n < 65536, as_type=int), 22),
    "terminal.ssh_key": Setting(TEXT, ""),
    "terminal.ssh_config_file": Setting(TEXT, ""),
    "approvals.mode": Setting(_APPROVAL_MODE, "manual"),
    "approvals.deny": Setting(_TEXTS, []),
    "approvals.timeout": Setting(_SECONDS, 300),
    "command_allowlist": Setting(_TEXTS, []),
    "audit.enabled": Setting(BOOLEAN, False),
    "audit.path": Setting(TEXT, ""),
    "plugins.enabled": Setting(_PLUGINS, []),
    "plugins.disabled": Setting(_PLUGINS, []),
    "plugins.load_timeout_seconds": Setting(_SECONDS, 10),
    "plugins.entries": Setting(MAPPING, {}),
}
SECTIONS = frozenset(key.partition(".")[0] for key in SETTINGS if "." in key)

DENY_LISTS = ("approvals.deny", "terminal.network_deny")
"""The user's entries are added to the administrator's, and a wrong one is never passed over."""

NETWORK_KEYS = ("terminal.network", "terminal.network_allow", "terminal.network_deny")

COMMAND_PATTERNS = (("approvals", "deny"), ("command_allowlist",))
"""These are compared with the text of commands, so a `${VAR}` in them is not a reference."""

AGENT_KEYS = frozenset(
    f"{section}.{name}"
    for section, names in {
        "terminal": "temp_dir degraded_mode persistent_shell home_mode font_family credential_files "
        "sync_back_max_bytes daemon_term_grace_seconds oneshot_completion_wait_seconds "
        "max_foreground_timeout local_persistent ssh_persistent docker_image_pinned "
        "docker_orphan_reaper docker_shared_container_key process_wait_auto_notify",
        "approvals": "cron_mode single_query_mode unattended_mode smart_policy denial_breaker_threshold "
        "mcp_reload_confirm destructive_slash_confirm discord_prompt_timeout",
        "plugins": "isolation host clone_timeout_seconds hook_callback_timeout auto_update_check_hours "
        "auto_apply scan_on_install stream_reasoning_deltas",
    }.items()
    for name in names.split()
)
"""Hermes Agent's keys in the sections that we share with it. They have no effect here."""

VARIABLE_KEYS = {
    "TERMINAL_ENV" if key == "terminal.backend" else key.upper().replace(".", "_"): key
    for key in SETTINGS
    if key.startswith("terminal.")
}


def kind_of(path: KeyPath) -> Kind | None:
    """The type of a key, or None for one that is not ours to check."""
    match path:
        case [section] if section in SECTIONS:
            return MAPPING
        case ["plugins", "entries", _] | ["plugins", "entries", _, "settings"]:
            return MAPPING
        case ["terminal", "docker_env", _]:
            return TEXT
    if setting := SETTINGS.get(".".join(path)):
        return setting.kind
    # A plugin's backend gets `terminal.NAME_image`, as the built-in ones do.
    return TEXT if len(path) == 2 and path[0] == "terminal" and path[1].endswith("_image") else None


def is_ours(path: KeyPath) -> bool:
    """Whether this product or a plugin reads the key."""
    return path[:2] == ("plugins", "entries") or kind_of(path) is not None


def may_be_a_plugins(path: KeyPath) -> bool:
    """Whether it is a key of `terminal` that neither we nor Hermes Agent know."""
    return path[0] == "terminal" and not (kind_of(path[:2]) or ".".join(path[:2]) in AGENT_KEYS)


def below_backend(path: KeyPath, backend: str) -> str | None:
    """What follows the name in `terminal.NAME.*` or `terminal.NAME_*`. None for any other key."""
    if len(path) < 2 or path[0] != "terminal" or kind_of(path[:2]):
        return None
    name, key = backend.replace("-", "_"), "_".join(path[1:]).replace("-", "_")
    return key[len(name) + 1 :] if f"{key}_".startswith(f"{name}_") else None


def split_key(key: str) -> KeyPath:
    return tuple(key.split(".")) if key else ()
