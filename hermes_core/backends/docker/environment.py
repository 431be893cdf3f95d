"""A shell in a container, over one `docker exec`."""

import posixpath

from hermes_core.backends.docker.container import Container
from hermes_core.backends.docker.mounts import git_notices
from hermes_core.backends.docker.references import doubts, expand_variables, has_references
from hermes_sdk import BackendError, SandboxGone, Stream, StreamEnvironment
from hermes_sdk.host import no_room_for_processes


class DockerEnvironment(StreamEnvironment):
    def __init__(self, container: Container, *, cwd: str, timeout: float) -> None:
        settings, scope = container.settings, container.client.scope
        if not cwd.startswith(("/", "~")):
            cwd = posixpath.join(container.start, cwd.removeprefix("./")).removesuffix("/.") or "/"
        written = settings.written
        inside = container.variables() if has_references(written) else {}
        # A written value wins over a forwarded one, so that a pinned entry holds.
        variables = settings.forwarded | expand_variables(written, inside, scope)
        super().__init__(cwd=cwd, timeout=timeout, env=variables, scope=scope)
        self.container = container
        self._reconnecting = False
        for text in (*container.notices, *git_notices(settings), *doubts(written, inside, scope)):
            self.notice(text)

    def start(self, argv: list[str]) -> Stream:
        container = self.container
        if self._reconnecting:
            if not (state := container.state()):
                raise self._gone()
            container.wake(state)
        self._reconnecting = True
        return self.spawn([container.client.program, "exec", "--interactive", container.id, *argv])

    def diagnose(self, stderr: str) -> BackendError | None:
        if not self.container.state():
            return self._gone()
        # runc's own threads count against the container's limit, if they start late.
        signs = (
            "procReady not received",
            "temporarily unavailable",
            "new OS thread",
            "init-p: connection reset",
        )
        return no_room_for_processes() if any(sign in stderr for sign in signs) else None

    def teardown(self) -> None:
        self.container.close()

    def _gone(self) -> SandboxGone:
        return SandboxGone(f"The container {self.container.name} no longer exists.")
