"""Background jobs over any environment. Their output and exit code are files in the sandbox."""

from hermes_sdk.jobs.table import JobInfo, Jobs

__all__ = ["JobInfo", "Jobs"]
