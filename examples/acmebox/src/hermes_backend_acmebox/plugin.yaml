name: acmebox
version: 0.2.0
description: A bubblewrap sandbox with a home of its own.
kind: backend
backends: [acmebox]
strip_env_keys: [ACMEBOX_TOKEN]
hooks: [hermes_terminal_providers]
config_schema:
  network:
    type: bool
    default: false
    description: Let commands use this machine's network.
