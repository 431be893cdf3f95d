"""Pure decisions from traits and settings. Nothing here starts a process or knows a backend by name."""
