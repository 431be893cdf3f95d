"""What the Modal, Daytona and Vercel backends share.

A backend supplies a `CloudProvider` (description and credentials), an `Account` (finds, creates and
removes sandboxes) and a `Sandbox` (starts a process, renews, stops). Only the last two import the
vendor's SDK. `CloudEnvironment` keeps the shell and the lease.
"""
