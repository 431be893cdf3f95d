"""The bodies of requests and responses, from which the OpenAPI description is made."""

import base64
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from hermes_core.wire import well_formed


class Body(BaseModel):
    # A misspelt `cwd` must not run the command somewhere else.
    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _refuse_broken_text(cls, value: Any) -> Any:
        if well_formed(value) != value:
            raise ValueError("it holds half of a surrogate pair")
        return value


class Reply(BaseModel):
    @field_validator("*", mode="before")
    @classmethod
    def _mend_broken_text(cls, value: Any) -> Any:
        return well_formed(value)


class Hints(Reply):
    text: str


class Problem(Reply):
    error: str = Field(description="The kind of error, such as `CommandRefused`.")
    detail: str
    hint: str
    may_have_run: bool | None = Field(default=None, description="Given when a connection was lost.")


class ProfileChoice(Body):
    profile: str | None = Field(default=None, description="Default: the launch profile.")


class NewSession(ProfileChoice):
    backend: str | None = Field(default=None, description="Refused if it contradicts a pin.")
    cwd: str | None = None
    name: str | None = Field(
        default=None,
        pattern=r"^[\w.@-]{1,100}$",
        description="Keeps the directory and exported variables for the next session of this name.",
    )
    fresh: bool = Field(default=False, description="A sandbox that nothing shares, destroyed at the end.")
    image: str | None = Field(default=None, description="Wins over the profile's. A pin refuses it.")
    settings: dict[str, Any] | None = Field(default=None, description="By dotted key. As for `image`.")
    snapshot: str | None = Field(default=None, description="Starts a fresh sandbox from this snapshot.")


class SessionState(Reply):
    id: str
    profile: str
    backend: str
    cwd: str
    busy: bool
    warnings: list[str] = Field(description="The latest from its settings, plugins and backend.")


class MayNeedApproval(Body):
    wait_for_approval: bool = Field(
        default=False,
        description="If the command needs approval, list it in /api/approvals and wait. Otherwise refuse it.",
    )


class CommandOptions(MayNeedApproval):
    cwd: str | None = None
    env: dict[str, str] | None = None


class TerminalSize(Body):
    rows: int = 24
    columns: int = 80


class JobRequest(CommandOptions, TerminalSize):
    command: str
    tty: bool = Field(default=False, description="Gives it a terminal of `rows` by `columns`.")
    stdin: bool = Field(default=False, description="Gives it a pipe that stays open.")


class JobInput(MayNeedApproval):
    text: str = Field(default="", description="On a terminal, \\n is Enter and \\u0003 is Ctrl-C.")
    close: bool = Field(default=False, description="Ends the input after the text.")


class PortRequest(Body):
    port: int = Field(description="Inside the sandbox.")


class PortState(Reply):
    port: int
    host_port: int
    url: str


class _AwaitedOptions(CommandOptions):
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False, description="Seconds.")
    stdin: str | None = None


class RunRequest(_AwaitedOptions):
    command: str


class ExecRequest(_AwaitedOptions):
    command: str | list[str] = Field(description="A script, or a program and its arguments.")
    stdin_base64: str | None = Field(default=None, description="Input of any bytes, in place of `stdin`.")
    user: str | None = Field(default=None, description="A name or an id, where the sandbox can switch users.")

    @model_validator(mode="after")
    def _refuse_two_inputs(self) -> Self:
        if self.stdin is not None and self.stdin_base64 is not None:
            raise ValueError("give stdin or stdin_base64, not both")
        return self

    @field_validator("stdin_base64")
    @classmethod
    def _refuse_broken_base64(cls, value: str | None) -> str | None:
        base64.b64decode("".join((value or "").split()), validate=True)
        return value


class RunResult(Reply):
    output: str
    exit_code: int
    timed_out: bool
    cancelled: bool
    truncated: bool
    total_bytes: int
    cwd: str
    notices: list[str]
    backend: str
    duration: float


class ExecOutcome(Reply):
    stdout_base64: str
    stderr_base64: str
    exit_code: int
    timed_out: bool
    cancelled: bool
    truncated: bool
    notices: list[str]
    backend: str
    duration: float


class JobState(Reply):
    id: str
    command: str
    running: bool
    exit_code: int | None
    output_bytes: int
    killed: bool
    tty: bool
    stdin: bool = Field(description="Whether it takes input, on a terminal or a pipe.")
    waiting_for_input: bool
    matched: str | None = Field(description="What the `pattern` of this wait matched.")
    notices: list[str]


class JobText(Reply):
    text: str
    next_offset: int
    notices: list[str]


class JobScreen(Reply):
    text: str


class SnapshotState(Reply):
    id: str
    backend: str
    image: str
    cwd: str
    created: datetime
    left_out: list[str] = Field(description="What the sandbox had and the snapshot has not.")


class Question(Reply):
    id: str
    session: str
    profile: str
    backend: str
    cwd: str
    command: str
    reasons: list[str]


class Answer(Body):
    decision: Literal["once", "session", "deny"]


class Reloaded(Reply):
    reloaded: list[SessionState]
    failed: dict[str, Problem] = Field(description="By session id.")


class Profiles(Reply):
    launch: str
    profiles: list[str]


class BackendState(Reply):
    name: str
    label: str
    description: str
    active: bool
    status: str = Field(description="`ready`, `needs_setup` or `unavailable`.")
    detail: str
    traits: dict[str, Any] | None = Field(description="The six flags. Null if the plugin did not load.")
    capabilities: list[str] = Field(description="The values of the `Capability` members that it declares.")
    fresh: bool = Field(description="Whether it can give a session a sandbox of its own.")
    setup_instructions: list[str]
    source: str
    allowed: bool


class Backends(Reply):
    active: str
    pinned: bool
    source: str = Field(description="Where the choice of the active backend comes from.")
    backends: list[BackendState]


class Selection(Reply):
    backend: str = Field(description="Where a new session would run.")
    pinned: bool
    source: str
    revision: str = Field(description="Changes with any setting or variable, and when the gateway restarts.")


class BackendChoice(ProfileChoice):
    backend: str


class BackendChosen(Reply):
    ok: bool = True
    backend: str


class Setting(Reply):
    key: str
    value: Any
    origin: str
    pinned: bool


class DoctorRow(Reply):
    level: str = Field(description="`ok`, `warning` or `error`.")
    label: str
    detail: str
    remedy: str
