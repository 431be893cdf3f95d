"""One JSON shape for every failure, and the status that each kind of error gets."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hermes_core.config import PinnedError
from hermes_core.server.models import Problem
from hermes_sdk import (
    BackendError,
    BackendUnavailable,
    Cancelled,
    CommandRefused,
    ConnectionLost,
    HermesError,
    RateLimited,
    Unsupported,
)

# The first match wins. Any other HermesError is about the request or the settings: 400.
_STATUS = {
    CommandRefused: 403,
    PinnedError: 403,
    Cancelled: 409,
    RateLimited: 429,
    Unsupported: 501,
    BackendUnavailable: 503,
    BackendError: 502,
}


class RequestRefused(HermesError):
    """The gateway itself turns a request down."""

    def __init__(self, status: int, message: str, *, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.status = status


def problem_of(error: HermesError) -> Problem:
    return Problem(
        error=next(kind.__name__ for kind in type(error).__mro__ if not kind.__name__.startswith("_")),
        detail=error.message,
        hint=error.hint,
        may_have_run=error.may_have_run if isinstance(error, ConnectionLost) else None,
    )


def response_to(error: HermesError) -> JSONResponse:
    if isinstance(error, RequestRefused):
        status = error.status
    else:
        status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse(problem_of(error).model_dump(exclude_none=True), status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HermesError)
    async def failed(request: Request, error: HermesError) -> JSONResponse:
        return response_to(error)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> JSONResponse:
        # Its text is not masked, so it goes only to the log.
        problem = Problem(error=type(error).__name__, detail="The gateway failed.", hint="See its log.")
        return JSONResponse(problem.model_dump(exclude_none=True), 500)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, RequestRefused):  # FastAPI wraps what is raised while it reads a body
            return response_to(error.__cause__)
        return response_to(RequestRefused(error.status_code, error.detail, hint="See /openapi.json."))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer would echo the values, which may be secret.
        causes = "; ".join(f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors())
        hint = "Send JSON with `Content-Type: application/json`, as /openapi.json describes."
        return response_to(RequestRefused(422, causes, hint=hint))
