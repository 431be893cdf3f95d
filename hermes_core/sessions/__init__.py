"""From a scope to a running command: provider, policy, sandbox. Every front door comes through here."""

from hermes_core.sessions.gate import Approval, ApprovalRequest
from hermes_core.sessions.result import Result
from hermes_core.sessions.session import Session, open_session

__all__ = ["Approval", "ApprovalRequest", "Result", "Session", "open_session"]
