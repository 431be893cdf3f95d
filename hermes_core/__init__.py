"""Decides where an AI agent's shell commands run, and runs them there."""

__version__ = "0.1.0"
