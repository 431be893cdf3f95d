"""What the backends that drive an engine's command-line client have in common."""
