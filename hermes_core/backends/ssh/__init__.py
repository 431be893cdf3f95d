"""Another machine, through the OpenSSH client."""

from hermes_core.backends.ssh.provider import SshProvider

__all__ = ["SshProvider"]
