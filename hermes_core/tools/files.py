"""The tools that read and change files inside the backend.

Policy judges each as the command that would do the same. Otherwise a model could switch approvals off by
writing config.yaml.
"""

import base64
import codecs
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from hermes_core.sessions.calls.file_calls import VERBS, Page, file_command, read_page, rewrite
from hermes_core.tools.base import Base, require_at_least
from hermes_core.tools.editing import LEGACY, Edit, edited, encoding_of, require_a_change
from hermes_sdk import InputError

Encoding = Literal["utf-8", "base64"]

LARGEST_EDITED = 10_000_000


@dataclass
class FilePart:
    content: str
    encoding: Encoding
    total_bytes: int
    truncated: bool
    next_offset: int
    next_line: int | None
    notices: list[str]


@dataclass
class FileWritten:
    path: str
    total_bytes: int
    notices: list[str]


@dataclass
class FileEdited:
    path: str
    replacements: int
    first_line: int
    total_bytes: int
    notices: list[str]


class FileTools(Base):
    def read_file(
        self, path: str, offset: int = 0, start_line: int | None = None, max_lines: int | None = None
    ) -> FilePart:
        """Read a file where the terminal runs, or some of its lines.

        If `truncated` is true, there is more: pass next_line as start_line, or next_offset as offset.
        Binary data comes as base64.

        Args:
            path: Absolute, below ~, or relative to the terminal's directory.
            offset: A position in bytes: the next_offset of the previous call. It is no line number.
            start_line: The first line to return, counted from 1, as `grep -n` and tracebacks do.
            max_lines: The most lines to return.
        """
        require_at_least(1, start_line=start_line, max_lines=max_lines)
        require_at_least(0, offset=offset)
        if offset and start_line:
            raise InputError("Both offset and start_line were given.", hint="Give only one of them.")
        limit, by_lines = self.max_output, bool(start_line or max_lines)
        page = read_page(self.session, path, offset, start_line or 1, limit + 1, self._approve)
        end = _end_of_lines(page.data, max_lines, limit) if by_lines else limit
        content, encoding, used, notices = _decoded(page.data, end, limit, by_lines)
        more, next_line = used < len(page.data), None
        if by_lines and more and not page.data.endswith(b"\n", 0, used):
            notices.append("This part ends inside a line. To read on, pass next_offset as offset.")
        elif more and not offset and page.data.endswith(b"\n", 0, used):
            next_line = (start_line or 1) + page.data.count(b"\n", 0, used)
        notices += self._about_the_position(page, offset, start_line)
        self._offsets_given.append(page.offset + used)
        return FilePart(
            content, encoding, page.size, more, page.offset + used, next_line, self.notices(*notices)
        )

    def write_file(self, path: str, content: str, encoding: Encoding = "utf-8") -> FileWritten:
        """Create or replace a file where the terminal runs, and the directories above it.

        To change a part of a file, use edit_file.

        Args:
            path: Absolute, below ~, or relative to the terminal's directory.
            content: All that the file will hold.
            encoding: "base64" if content stands for binary data.
        """
        try:
            data = content.encode() if encoding == "utf-8" else base64.b64decode(content, validate=True)
        except ValueError as error:
            raise InputError(f"The content is not valid {encoding}: {error}") from error
        self.session.write_file(path, data, approve=self._approve)
        return FileWritten(path, len(data), self.notices())

    def edit_file(self, path: str, old: str, new: str, replace_all: bool = False) -> FileEdited:
        """Replace exact text in a file. The rest, the line endings, the encoding and the mode stay the same.

        If `old` is not there, or is there several times, nothing changes and the error says what was found.

        Args:
            path: Absolute, below ~, or relative to the terminal's directory.
            old: The text to replace, with its indentation, and with enough around it to be unique.
            new: What takes its place. Empty deletes it.
            replace_all: Replace `old` wherever it occurs.
        """
        require_a_change(old, new)
        edits: list[Edit] = []

        def change(data: bytes) -> bytes:
            edits.append(edited(data, old, new, replace_all, path, LARGEST_EDITED))
            return edits[-1].data

        rewrite(self.session, path, change, LARGEST_EDITED, self._approve)
        data, replacements, first_line, notices = edits[-1]
        return FileEdited(path, replacements, first_line, len(data), self.notices(*notices))

    def question_about_file(self, tool: str, path: str) -> str | None:
        """What the user must be asked before one of these tools, if anything."""
        return self._question_about(file_command(VERBS[tool], path, self.session.cwd, self.session.explain))

    @cached_property
    def _offsets_given(self) -> deque[int]:
        return deque(maxlen=1000)

    def _about_the_position(self, page: Page, offset: int, start_line: int | None) -> list[str]:
        if start_line and not page.data:
            return [f"The file has no line {start_line}. It has {page.lines_before}."]
        if offset and offset not in self._offsets_given:
            return [f"This starts at byte {offset}. For line {offset}, pass start_line in place of offset."]
        return []


def _end_of_lines(data: bytes, max_lines: int | None, limit: int) -> int:
    """After the last whole line that fits. A single line that does not is cut."""
    lines = data[:limit].split(b"\n", min(max_lines or limit, limit))
    if len(data) <= limit and len(lines) <= (max_lines or limit):
        return len(data)
    return min(len(data), limit) - len(lines[-1]) or limit


def _decoded(data: bytes, end: int, limit: int, as_text: bool) -> tuple[str, Encoding, int, list[str]]:
    """The content, its encoding, how many bytes of `data` it holds, and notices."""
    try:
        # A character that the limit cuts in two is left for the next part.
        content, used = codecs.utf_8_decode(data[:end], "strict", len(data) <= end)
        return content, "utf-8", used, []
    except UnicodeDecodeError:
        encoding = encoding_of(data[:end])
    notices = []
    if encoding in ("utf-8", LEGACY):
        if as_text:
            shown = f"This part is not valid UTF-8. It is shown as {encoding}, as edit_file matches it."
            return data[:end].decode(encoding, "replace"), "utf-8", min(end, len(data)), [shown]
        notices.append("This is not UTF-8. To read it as text all the same, pass start_line.")
    elif encoding:
        notices.append(f"This is {encoding}. To read it as text, run iconv. edit_file can change it.")
    data = data[: min(end, limit * 3 // 4)]
    return base64.b64encode(data).decode(), "base64", len(data), notices
