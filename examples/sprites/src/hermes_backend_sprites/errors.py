"""Turns the SDK's failures into typed errors, and retries the ones that pass."""

import json
import re
import time
from collections.abc import Callable
from typing import TypeVar

from sprites import exceptions

from hermes_sdk import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    QuotaError,
    RateLimited,
    SandboxGone,
)

T = TypeVar("T")

PAUSES = (0.5, 1.0, 2.0)


def call(request: Callable[[], T]) -> T:
    """Makes a request that is safe to repeat."""
    pauses = list(PAUSES)
    while True:
        try:
            return request()
        except exceptions.SpriteError as cause:
            error = _typed(cause)
            if not pauses or not isinstance(error, RateLimited | BackendUnavailable):
                raise error from cause
        except json.JSONDecodeError as cause:
            raise BackendUnavailable(
                "The answer did not come from the Sprites API.",
                hint="Check the base_url setting and any proxy.",
            ) from cause
        time.sleep(pauses.pop(0))


def _typed(error: exceptions.SpriteError) -> BackendError:
    status = _status(error)
    said = f"{error} {getattr(error, 'error_code', None) or ''}".strip(" .")
    if status in (401, 403):
        return AuthenticationError(
            "Sprites rejected the token.", hint="Set SPRITE_TOKEN to a valid one with `hermes setup`."
        )
    if status == 404:
        return SandboxGone("The Sprite no longer exists.")
    if exceptions.ERR_CODE_CONCURRENT_LIMIT_EXCEEDED in said:
        return QuotaError(
            f"The organisation has no room for another Sprite: {said}.",
            hint="Free one with `hermes sandboxes remove`, or raise the plan's limit.",
        )
    if status == 429:
        return RateLimited(f"Sprites asks for fewer requests: {said}.", hint="Wait a minute and try again.")
    if status >= 500 or isinstance(error, exceptions.NetworkError):
        return BackendUnavailable(
            f"Sprites is not answering: {said}.", hint="Check the network and the service's status page."
        )
    return BackendError(
        f"Sprites refused the request: {said}.", hint="Check the account and the base_url setting."
    )


def _status(error: exceptions.SpriteError) -> int:
    if isinstance(error, exceptions.AuthenticationError):
        return 401
    if isinstance(error, exceptions.NotFoundError):
        return 404
    if isinstance(error, exceptions.APIError):
        return error.status_code or 0
    # Other REST failures are one class, with the status only in the text.
    found = re.search(r"\(status (\d{3})\)", str(error))
    return int(found[1]) if found else 0
