"""Instances of Apptainer or Singularity."""

from hermes_core.backends.singularity.provider import SingularityProvider

__all__ = ["SingularityProvider"]
