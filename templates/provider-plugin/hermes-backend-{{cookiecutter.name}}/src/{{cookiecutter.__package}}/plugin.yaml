# Read without importing the package, so keep it in step with the code. The kit checks that it is.
name: "{{ cookiecutter.name }}"
version: "0.1.0"
description: {{ cookiecutter.__description }}
kind: backend
backends: ["{{ cookiecutter.name }}"]
strip_env_keys: [{{ cookiecutter.__prefix }}_TOKEN]
hooks: [hermes_terminal_providers]
config_schema:
  region:
    type: str
    default: default
    label: Region
    description: Where sandboxes run. Commands see it as {{ cookiecutter.__prefix }}_REGION.
  token:
    type: secret
    env: {{ cookiecutter.__prefix }}_TOKEN
    label: API token
    description: Kept in the profile's .env, and hidden from every command.
