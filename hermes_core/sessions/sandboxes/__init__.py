"""The life of a session's sandbox: its creation, its use, its replacement and its removal."""
