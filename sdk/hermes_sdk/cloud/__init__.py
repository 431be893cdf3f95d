"""What backends for a cloud service share. It needs only the standard library.

These pieces work one by one, in any provider: `Service` retries what is safe and raises typed errors, `Lease`
renews a sandbox's lifetime, `ReconnectingStream` follows a process through cut connections, `SandboxRequest`
names and labels a sandbox, and `KeptSandboxes` notices that a persistent one has been replaced.

`CloudProvider` puts them together. Its subclass supplies an `Account`, which opens a `CloudSandbox`.
"""

from hermes_sdk.cloud.account import Account, CloudSandbox
from hermes_sdk.cloud.environment import CloudEnvironment
from hermes_sdk.cloud.kept import KeptSandboxes
from hermes_sdk.cloud.lease import Lease
from hermes_sdk.cloud.provider import CloudProvider
from hermes_sdk.cloud.request import TASK_LABEL, SandboxRequest, sandbox_name
from hermes_sdk.cloud.service import Failure, Service, ServiceFailure, failure_of_status
from hermes_sdk.cloud.stream import ReconnectingStream, RemoteProcess

__all__ = [
    "TASK_LABEL",
    "Account",
    "CloudEnvironment",
    "CloudProvider",
    "CloudSandbox",
    "Failure",
    "KeptSandboxes",
    "Lease",
    "ReconnectingStream",
    "RemoteProcess",
    "SandboxRequest",
    "Service",
    "ServiceFailure",
    "failure_of_status",
    "sandbox_name",
]
