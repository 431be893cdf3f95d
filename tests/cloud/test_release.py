"""Modal's snapshot list as a release wrote it. It is here because only these tests get a stand-in."""

import json

import pytest

from tests.cloud.standins.box import Box
from tests.release import RELEASES
from tests.release.stored import hermes, restore
from tests.support.machine import write

pytestmark = pytest.mark.slow

BACKENDS = ("modal",)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_latest_snapshot_is_resumed_and_all_can_be_removed(release, cloud, service, machine):
    cloud.configure(machine.home)
    files = restore(release, "modal_snapshots", machine)["files"]
    [snapshots] = [json.loads(text)["snapshots"] for path, text in files.items() if "backends/modal" in path]
    for snapshot in snapshots:
        root = service.snapshots[snapshot["image_id"]] = Box(service.directory, "", "", None).root
        write(root / "root/work", snapshot["image_id"])
    latest = snapshots[-1]

    [row] = json.loads(hermes(machine, "sandboxes", "list", "--json"))
    assert (row["task_id"], row["status"]) == (latest["task_id"], "kept")
    assert hermes(machine, "run", "cat ~/work") == latest["image_id"]

    # Running drops old snapshots from the list, so removal is shown on the list as it was.
    restore(release, "modal_snapshots", machine)
    hermes(machine, "sandboxes", "remove", row["task_id"])
    assert not service.snapshots.keys() & {snapshot["image_id"] for snapshot in snapshots}
