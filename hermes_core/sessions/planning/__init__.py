"""What the settings and the caller's choices decide for a session, before any sandbox exists."""
