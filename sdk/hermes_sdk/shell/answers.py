"""Reads what a vendor's code returns, and invents nothing."""

from collections.abc import Mapping

from hermes_sdk.errors import BackendError

_SHAPE = 'execute() must return {"output": text, "exit_code": integer}.'


def exit_code_of(result: object) -> int:
    fields = result if isinstance(result, Mapping) else {}
    codes = {
        checked_exit_code(fields[key]) for key in ("exit_code", "returncode") if fields.get(key) is not None
    }
    if len(codes) != 1:
        problem = "two different exit codes" if codes else "no exit code (`exit_code` or `returncode`)"
        raise BackendError(f"The backend returned {problem}. The command may have run.", hint=_SHAPE)
    return codes.pop()


def checked_exit_code(code: object) -> int:
    if isinstance(code, bool) or not isinstance(code, int):
        raise BackendError(
            f"The backend returned {code!r} as an exit code. The command may have run.", hint=_SHAPE
        )
    return code


def output_bytes(output: object) -> bytes:
    if isinstance(output, str):
        try:
            return output.encode("utf-8", "surrogateescape")  # a vendor may have kept invalid bytes so
        except UnicodeEncodeError:
            return output.encode("utf-8", "surrogatepass")
    if isinstance(output, bytes | bytearray):
        return bytes(output)
    raise BackendError(
        f"The backend returned {type(output).__name__} as output. The command may have run.", hint=_SHAPE
    )
