name: kubernetes
version: 0.2.0
description: A pod per sandbox on your own cluster.
kind: backend
backends: [kubernetes]
strip_env_keys: []
hooks: [hermes_terminal_providers]
config_schema:
  image:
    type: str
    default: debian:stable-slim
    label: Image
    description: Any image that has sh and sleep.
  context:
    type: str
    default: ""
    label: Context
    description: The kubeconfig context. Empty means the current one.
  namespace:
    type: str
    default: ""
    label: Namespace
    description: Empty means the context's namespace.
  image_pull_secret:
    type: str
    default: ""
    label: Image pull secret
    description: The name of a Secret in the namespace that opens a private registry.
  non_root:
    type: bool
    default: false
    label: Run without root
    description: No root and no capabilities, as Pod Security "restricted" demands.
  run_as_user:
    type: int
    default: 1000
    label: User ID
    description: The user and group with non_root. 0 leaves them to the image or the cluster.
  cpu_request:
    type: float
    default: 0.1
    label: CPU request
    description: Cores reserved for a pod. The limit is terminal.container_cpu.
  memory_request:
    type: int
    default: 128
    label: Memory request
    description: MiB reserved for a pod. The limit is terminal.container_memory.
  deadline_seconds:
    type: int
    default: 28800
    label: Deadline
    description: The cluster ends a pod this long after its start, in use or not.
  start_timeout_seconds:
    type: int
    default: 300
    label: Start timeout
    description: How long to wait for a node and for the image.
