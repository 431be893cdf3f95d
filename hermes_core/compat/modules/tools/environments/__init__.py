from hermes_core.compat.modules.tools.environments.base import BaseEnvironment

__all__ = ["BaseEnvironment"]
