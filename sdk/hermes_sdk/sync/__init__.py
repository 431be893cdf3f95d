"""Keeps a copy of a host directory up to date in a sandbox."""

from hermes_sdk.sync.directory import DirectorySync

__all__ = ["DirectorySync"]
