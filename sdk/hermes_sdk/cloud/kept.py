"""The host's memory of which sandbox held a name's files, so that their loss is never silent."""

import json
from pathlib import Path
from urllib.parse import quote

from hermes_sdk.host import replace_file

VERSION = 1


class KeptSandboxes:
    """A service that deletes a persistent sandbox says nothing, and the next process creates an empty one.

    Args:
        directory: The backend's `scope.state_dir(name)`. The records go below it, in `kept`.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory / "kept"

    def replaced(self, name: str, storage_id: str) -> bool:
        """Records the sandbox that has a name now, and says whether another one had it before.

        Args:
            name: The sandbox's name, as from `sandbox_name`.
            storage_id: Anything that tells it from an earlier one of that name, such as the service's id.
        """
        path = self._path(name)
        try:
            record = json.loads(path.read_bytes())
            last = record["storage_id"] if record["version"] == VERSION else None
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            last = None
        if last != storage_id:
            self._directory.mkdir(mode=0o700, exist_ok=True)
            replace_file(path, json.dumps({"version": VERSION, "storage_id": storage_id}).encode())
        return last not in (None, storage_id)

    def forget(self, name: str) -> None:
        """Call it when the user removes the sandbox, after which an empty one is no surprise.

        Args:
            name: The sandbox's name.
        """
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self._directory / f"{quote(name, safe='')}.json"
