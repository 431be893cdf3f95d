name: confined
version: 0.2.0
description: Your own tools on your own project, with the rest of the machine out of sight.
kind: backend
backends: [confined]
strip_env_keys: []
hooks: [hermes_terminal_providers]
config_schema:
  readable:
    type: list
    default: []
    description: More paths that commands can read, such as a toolchain in the home.
  writable:
    type: list
    default: []
    description: More paths that commands can change, such as a package cache.
