name: sprites
version: 0.2.0
description: Runs commands in a Fly.io Sprite, a durable cloud sandbox.
kind: backend
backends: [sprites]
strip_env_keys: [SPRITE_TOKEN, SPRITES_TOKEN]
hooks: [hermes_terminal_providers]
config_schema:
  base_url:
    type: string
    default: https://api.sprites.dev
    label: API address
    description: Where the Sprites API is. The token is sent there.
  region:
    type: string
    default: ""
    label: Region
    description: Not enforced, because the service chooses the region. A value gets a warning.
