"""From a scope to a running command: provider, policy, sandbox. Every front door comes through here."""

from hermes_core.sessions.gate import Approval, ApprovalRequest
from hermes_core.sessions.opening import open_session
from hermes_core.sessions.session import Session
from hermes_sdk import ExecResult, Result

__all__ = ["Approval", "ApprovalRequest", "ExecResult", "Result", "Session", "open_session"]
