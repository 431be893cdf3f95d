"""The one-shot engine: a POSIX shell for each command, with the state carried on the host."""
