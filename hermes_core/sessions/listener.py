"""Passes live output to the caller's callbacks."""

import inspect
from collections.abc import Callable

from hermes_core.policy.masking import MaskedStream, Masker
from hermes_sdk import InputError


class Listener:
    def __init__(
        self,
        mask: Masker,
        on_text: Callable[[str], object] | None,
        on_bytes: Callable[[bytes], object] | None,
    ) -> None:
        if any(map(inspect.iscoroutinefunction, (on_text, on_bytes))):
            raise InputError(
                "An output callback cannot be async.", hint="Use loop.call_soon_threadsafe in it."
            )
        self.error: Exception | None = None
        """What a callback raised. That is the caller's own, and no failure of the backend."""
        self._stream = MaskedStream(mask)
        self._on_text = on_text
        self._on_bytes = on_bytes

    def __call__(self, data: bytes) -> None:
        try:
            if self._on_bytes:
                self._on_bytes(data)
            if self._on_text and (text := self._stream.feed(data)):
                self._on_text(text)
        except Exception as error:
            self.error = error
            raise

    def finish(self) -> None:
        if self._on_text and (text := self._stream.feed(b"", final=True)):
            self._on_text(text)
