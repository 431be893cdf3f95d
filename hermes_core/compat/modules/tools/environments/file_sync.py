"""Keeps a sandbox's copy of the profile's files current, through callbacks that a plugin supplies."""

import logging
import os
import posixpath
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from hermes_core.compat.modules.tools import credential_files
from hermes_core.compat.sync_back import apply_archive, digest

Pair = tuple[str, str]
"""A path on the host, and its path in the sandbox."""


def iter_sync_files(container_base: str = credential_files.DEFAULT_BASE) -> list[Pair]:
    mounts = [
        *credential_files.iter_skills_files(container_base),
        *credential_files.iter_cache_files(container_base),
    ]
    credentials = [
        (
            mount["host_path"],
            mount["container_path"].replace(credential_files.DEFAULT_BASE, container_base, 1),
        )
        for mount in credential_files.get_credential_file_mounts()
    ]
    return credentials + [(mount["host_path"], mount["container_path"]) for mount in mounts]


def _credential_host_paths() -> set[str]:
    return {mount["host_path"] for mount in credential_files.get_credential_file_mounts()}


def quoted_rm_command(remote_paths: Iterable[str]) -> str:
    return shlex.join(["rm", "-f", *remote_paths])


def quoted_mkdir_command(dirs: Iterable[str]) -> str:
    return shlex.join(["mkdir", "-p", *dirs])


def unique_parent_dirs(files: Iterable[Pair]) -> list[str]:
    return sorted({posixpath.dirname(remote) for _, remote in files})


class FileSyncManager:
    """A failed transfer is logged and tried again, as plugins expect: it must not stop a command."""

    def __init__(
        self,
        get_files_fn: Callable[[], Iterable[Pair]],
        upload_fn: Callable[[str, str], object],
        delete_fn: Callable[[list[str]], object],
        sync_interval: float = 5.0,
        bulk_upload_fn: Callable[[list[Pair]], object] | None = None,
        bulk_download_fn: Callable[[Path], object] | None = None,
    ) -> None:
        self._get_files_fn, self._upload_fn, self._delete_fn = get_files_fn, upload_fn, delete_fn
        self._bulk_upload_fn, self._bulk_download_fn = bulk_upload_fn, bulk_download_fn
        self._sync_interval = sync_interval
        self._last_sync_time = 0.0
        self._synced_files: dict[str, tuple[int, int]] = {}
        self._pushed_hashes: dict[str, str] = {}
        self._transaction_lock = threading.RLock()

    def sync(self, *, force: bool = False) -> None:
        with self._transaction_lock:
            recent = self._last_sync_time and time.monotonic() - self._last_sync_time < self._sync_interval
            if recent and not force and os.environ.get("HERMES_FORCE_FILE_SYNC") != "1":
                return
            try:
                self._push()
                self._last_sync_time = time.monotonic()
            except Exception as error:
                _report(f"Files were not copied to the sandbox: {error}")

    def sync_back(self, hermes_home: Path | None = None) -> None:
        """Takes over what the sandbox changed. Where the host changed a file too, the host's stays."""
        with self._transaction_lock, tempfile.TemporaryDirectory(prefix="hermes-sync-") as directory:
            if not (self._bulk_download_fn and self._pushed_hashes):
                return
            try:
                self._bulk_download_fn(archive := Path(directory, "sandbox.tar"))
                hosts = {remote: Path(host) for host, remote in self._get_files_fn()}
                apply_archive(archive, hosts, self._pushed_hashes, _credential_host_paths())
            except Exception as error:
                _report(f"Files were not copied back from the sandbox: {error}")

    def _push(self) -> None:
        stamps, changed = {}, []
        for host, remote in self._get_files_fn():
            if os.path.isfile(host):
                status = os.stat(host)
                stamps[remote] = (status.st_mtime_ns, status.st_size)
                changed += [(host, remote)] * (stamps[remote] != self._synced_files.get(remote))
        # Before the upload, so that an edit during it counts as the host's change and is sent next time.
        hashes = {remote: digest(Path(host)) for host, remote in changed}
        if changed and self._bulk_upload_fn:
            self._bulk_upload_fn(changed)
        else:
            for host, remote in changed:
                self._upload_fn(host, remote)
        if removed := sorted(self._synced_files.keys() - stamps.keys()):
            self._delete_fn(removed)
        self._synced_files = stamps
        self._pushed_hashes = {r: h for r, h in (self._pushed_hashes | hashes).items() if r in stamps}


def _report(failure: str) -> None:
    """Nothing is raised, so a plugin that must know of a failure listens to the agent's logger."""
    logging.getLogger("hermes").warning("%s", failure)
    if (agents := logging.getLogger("tools.environments.file_sync")).handlers:
        agents.error("%s", failure)
