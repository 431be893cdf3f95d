"""The line editor: the prompt, multi-line input and history."""

from collections.abc import Callable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.filters import is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from hermes_core.cli.output import printable, warn
from hermes_core.cli.shell.syntax import is_complete
from hermes_core.sessions import Session


def typed_commands(session: Session, status: Callable[[], int]) -> Iterator[str]:
    """Ends at Ctrl-D."""
    editor: PromptSession[str] = PromptSession(
        history=_history(session),
        auto_suggest=AutoSuggestFromHistory(),
        key_bindings=_keys(),
        multiline=True,
        prompt_continuation=[("ansibrightblack", "> ")],
    )
    while True:
        try:
            yield editor.prompt(_prompt(session, status()), handle_sigint=False)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _prompt(session: Session, status: int) -> StyleAndTextTuples:
    return [
        ("bold ansigreen" if session.traits.is_remote else "bold ansiyellow", printable(session.backend)),
        ("", ":"),
        ("bold ansiblue", printable(session.cwd)),
        ("ansired", f" [{status}]" if status else ""),
        ("", " $ "),
    ]


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def run_if_complete(event: KeyPressEvent) -> None:
        if is_complete(event.current_buffer.text):
            event.current_buffer.validate_and_handle()
        else:
            event.current_buffer.newline(copy_margin=False)

    @keys.add("escape", "enter")
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline(copy_margin=False)

    return keys


class _MaskedHistory(FileHistory):
    def __init__(self, filename: str, mask: Callable[[str], str]) -> None:
        super().__init__(filename)
        self._mask = mask

    def store_string(self, string: str) -> None:
        if not string.startswith(" "):
            super().store_string(self._mask(string))


def _history(session: Session) -> History:
    path = session.scope.home / "terminal" / "shell_history.v1"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        warn(f"History will not be saved: {error}")
        return InMemoryHistory()
    return _MaskedHistory(str(path), session.mask)
