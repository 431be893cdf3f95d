"""The bodies of requests and responses, from which the OpenAPI description is made."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    # A misspelt `cwd` must not run the command somewhere else.
    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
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


class SessionState(BaseModel):
    id: str
    profile: str
    backend: str
    cwd: str
    busy: bool
    warnings: list[str]


class JobRequest(Body):
    command: str
    cwd: str | None = None
    env: dict[str, str] | None = None
    wait_for_approval: bool = Field(
        default=False,
        description="If the command needs approval, list it in /api/approvals and wait. Otherwise refuse it.",
    )


class RunRequest(JobRequest):
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False, description="Seconds.")
    stdin: str | None = None


class RunResult(BaseModel):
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


class JobState(BaseModel):
    id: str
    command: str
    running: bool
    exit_code: int | None
    output_bytes: int
    killed: bool


class JobText(BaseModel):
    text: str
    next_offset: int


class Question(BaseModel):
    id: str
    session: str
    profile: str
    backend: str
    cwd: str
    command: str
    reasons: list[str]


class Answer(Body):
    decision: Literal["once", "session", "deny"]


class Reloaded(BaseModel):
    reloaded: list[SessionState]
    failed: dict[str, Problem] = Field(description="By session id.")


class Profiles(BaseModel):
    launch: str
    profiles: list[str]


class BackendState(BaseModel):
    name: str
    label: str
    description: str
    active: bool
    status: str = Field(description="`ready`, `needs_setup` or `unavailable`.")
    detail: str
    traits: dict[str, Any] | None = Field(description="The six flags. Null if the plugin did not load.")
    setup_instructions: list[str]
    source: str
    allowed: bool


class Backends(BaseModel):
    active: str
    pinned: bool
    source: str = Field(description="Where the choice of the active backend comes from.")
    backends: list[BackendState]


class BackendChoice(ProfileChoice):
    backend: str


class BackendChosen(BaseModel):
    ok: bool = True
    backend: str


class Setting(BaseModel):
    key: str
    value: Any
    origin: str
    pinned: bool


class DoctorRow(BaseModel):
    level: str = Field(description="`ok`, `warning` or `error`.")
    label: str
    detail: str
    remedy: str
