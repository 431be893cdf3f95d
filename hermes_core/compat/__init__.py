"""Runs plugins that were written for Hermes Agent. `modules/` holds the names that they import from it."""
