"""One job as its session sees it: output that splits no credential, a screen, and a keyboard."""

from typing import TYPE_CHECKING

from hermes_core.sessions.operations import Operations
from hermes_sdk.files.receive import require_range
from hermes_sdk.jobs import JobInfo
from hermes_sdk.jobs.job import Job

if TYPE_CHECKING:
    from hermes_core.sessions.calls.screen import Screen
    from hermes_core.sessions.calls.typist import Typist


class JobView:
    """It lasts as long as its job. Use it within a visit."""

    def __init__(self, operations: Operations, job: Job) -> None:
        self._operations = operations
        self._job = job
        self._screen: Screen | None = None
        self._typist: Typist | None = None

    @classmethod
    def of(cls, operations: Operations, id: str) -> "JobView":
        job = operations.lifecycle.jobs.job(id)
        with job.lock:
            view: JobView = job.companion or cls(operations, job)
            job.companion = view
        return view

    @property
    def screen(self) -> "Screen":
        from hermes_core.sessions.calls.screen import Screen

        self._job.require_terminal()
        with self._job.lock:
            self._screen = self._screen or Screen(self.masked_part, self._job.sizes)
        return self._screen

    @property
    def typist(self) -> "Typist":
        """Hold the job's `writing` lock."""
        from hermes_core.sessions.calls.typist import Typist

        self._typist = self._typist or Typist(self._operations, self._job)
        return self._typist

    def poll(self) -> JobInfo:
        return self._operations.lifecycle.jobs.poll(self._job.info.id)

    def part(self, offset: int, limit: int) -> tuple[bytes, int, bool, tuple[str, ...]]:
        """Bytes that cut no credential, where they start, whether more may come, and notices."""
        require_range(offset, limit)
        job, mask = self._job, self._operations.plan.backend.mask
        secrets = [secret.encode("utf-8", "replace") for secret in mask.secrets]
        margin = max(map(len, secrets), default=0) + 4
        first = max(0, offset - margin)
        info, data = job.look_and_read(first, offset - first + limit + margin)
        notices: tuple[str, ...] = ()
        if offset in (gap := job.gap()):
            offset, notices = gap.stop, (f"{gap.stop - offset:,} bytes of output before this were dropped.",)
            first = max(0, offset - margin)
            data = job.read(first, offset - first + limit + margin)
        elif gap and offset < gap.start:
            limit = min(limit, gap.start - offset)
        start, end = offset - first, min(len(data), offset - first + limit)
        is_all = info.waiting_for_input and first + end <= info.output_bytes
        if info.running and end == len(data) and not is_all:
            text = data.decode("utf-8", "ignore")
            end -= len(text[len(text) - mask.unfinished(text) :].encode())
        while end < len(data) and data[end] & 0xC0 == 0x80 and end < offset - first + limit + 3:
            end += 1
        for secret in secrets:
            if (found := data.find(secret, max(0, start - len(secret) + 1), start + len(secret) - 1)) >= 0:
                start = found
            if (found := data.find(secret, max(0, end - len(secret) + 1), end + len(secret) - 1)) >= 0:
                end = found + len(secret)
        return data[start:end], first + start, info.running, notices

    def masked_part(self, offset: int, limit: int) -> tuple[bytes, int]:
        """The bytes, and the next offset."""
        data, start, *_ = self.part(offset, limit)
        return self._operations.plan.backend.mask.in_bytes(data, truncated=False), max(
            offset, start + len(data)
        )
