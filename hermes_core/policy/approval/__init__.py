"""Whether a command may run: deny globs, the table of dangerous commands, the allowlist and hook reviews."""

from hermes_core.policy.approval.policy import ApprovalPolicy, Verdict

__all__ = ["ApprovalPolicy", "Verdict"]
