"""An image to write code in: Debian with python3, python, git, adduser, tar, vi, less and top."""

from tests.support.engines.engines import Docker
from tests.support.engines.requirements import CACHE

WORKBENCH = "test.local/workbench:1"


class WorkbenchDocker(Docker):
    """Docker with that image as well, which its settings select. Importing it takes a few seconds."""

    built = (*Docker.built, "workbench.tar")
    settings = {**Docker.settings, "docker_image": WORKBENCH}

    def started(self):
        self("import", CACHE / "workbench.tar", WORKBENCH)
