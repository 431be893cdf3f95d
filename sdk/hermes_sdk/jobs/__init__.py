"""Background jobs over any environment. Their output and exit code are files in the sandbox."""

from hermes_sdk.jobs.job import JobInfo
from hermes_sdk.jobs.table import Jobs

__all__ = ["JobInfo", "Jobs"]
