"""Passes live output to the caller's callbacks."""

import inspect
from collections.abc import Callable

from hermes_core.policy.masking import MaskedStream, Masker
from hermes_sdk import InputError


class Guarded:
    """Remembers what a callback raised. That is the caller's own, and no failure of the backend."""

    def __init__(self, callback: Callable[[bytes], object]) -> None:
        _require_blocking(callback)
        self.error: Exception | None = None
        self._callback = callback

    def __call__(self, data: bytes) -> None:
        try:
            self._callback(data)
        except Exception as error:
            self.error = error
            raise


class Listener(Guarded):
    def __init__(
        self,
        mask: Masker,
        on_text: Callable[[str], object] | None,
        on_bytes: Callable[[bytes], object] | None,
    ) -> None:
        _require_blocking(on_text, on_bytes)
        super().__init__(self._pass_on)
        self._stream = MaskedStream(mask)
        self._on_text = on_text
        self._on_bytes = on_bytes

    def finish(self) -> None:
        if self._on_text and (text := self._stream.feed(b"", final=True)):
            self._on_text(text)

    def _pass_on(self, data: bytes) -> None:
        if self._on_bytes:
            self._on_bytes(data)
        if self._on_text and (text := self._stream.feed(data)):
            self._on_text(text)


def _require_blocking(*callbacks: object) -> None:
    if any(map(inspect.iscoroutinefunction, callbacks)):
        raise InputError(
            "An output callback cannot be async.", hint="Use open_async_session, which awaits it."
        )
