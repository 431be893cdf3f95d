"""Starts processes beside the shell: over a multiplexer, over more streams, or else in turns with it."""
