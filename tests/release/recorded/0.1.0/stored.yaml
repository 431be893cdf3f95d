# Written by tests/release/record.py from hermes-terminal 0.1.0. Do not edit it.
named_session:
  files:
    terminal/installation.json: |-
      {"version": 1, "id": "dfaed6aeeebabeeec9d90515518865fc"}
    terminal/sessions/19a4c277c5183b200cd3db820796bc6a.json: |-
      {"version": 1, "backend": "local", "session": "build/1", "cwd": "<ROOT>/work/a project", "exports": {"UNWANTED": null, "CC": "clang", "NOTE": "two\nlines, \u00e9", "OLDPWD": "<ROOT>/work"}}
sandbox_records:
  files:
    config.yaml: |
      terminal:
        backend: box
    terminal/installation.json: |-
      {"version": 1, "id": "218fc8c75166eb63cf857e74e69a8be9"}
    terminal/sandboxes/<BOX-RECORD>/gate: ''
    terminal/sandboxes/<BOX-RECORD>/record.json: |-
      {"version": 1, "backend": "box", "task_id": "<TASK>", "persistent": true, "open": false, "time": 1798236244}
    terminal/sandboxes/<BOX-RECORD>/users: ''
    terminal/sandboxes/<CRASHED-RECORD>/gate: ''
    terminal/sandboxes/<CRASHED-RECORD>/record.json: |-
      {"version": 1, "backend": "box", "task_id": "<CRASHED-TASK>", "persistent": false, "open": true, "pid": 14989, "time": 1798236244}
    terminal/sandboxes/<CRASHED-RECORD>/users: ''
    terminal/sessions/b38c74f64d307d9ee485eac9e40e7c2e.json: |-
      {"version": 1, "backend": "box", "session": "crashed", "cwd": "<ROOT>/home", "exports": {}}
  listed:
  - backend: box
    task_id: <TASK>
    status: kept
    persistent: true
    detail: ''
  - backend: box
    task_id: <CRASHED-TASK>
    status: abandoned
    persistent: false
    detail: ''
audit_log:
  files:
    config.yaml: |
      audit: {enabled: true}
      approvals: {deny: ['echo forbidden']}
    logs/audit.jsonl: |
      {"version": 1, "time": "2026-12-25T22:04:05.147+00:00", "profile": "default", "session": "audited", "backend": "local", "command": "exit 3", "cwd": "<ROOT>/work", "verdict": "allowed", "reasons": [], "exit_code": 3, "duration": 0.01561, "timed_out": false, "cancelled": false, "background": false, "error": null}
      {"version": 1, "time": "2026-12-25T22:04:05.466+00:00", "profile": "default", "session": "audited", "backend": "local", "command": "echo forbidden", "cwd": "<ROOT>/work", "verdict": "refused", "reasons": ["approvals.deny has 'echo forbidden': echo forbidden"], "exit_code": null, "duration": 0.0, "timed_out": false, "cancelled": false, "background": false, "error": null}
      {"version": 1, "time": "2026-12-25T22:04:06.158+00:00", "profile": "default", "session": "audited", "backend": "local", "command": "sleep 60", "cwd": "<ROOT>/work", "verdict": "allowed", "reasons": [], "exit_code": 124, "duration": 0.267725, "timed_out": true, "cancelled": false, "background": false, "error": null}
    terminal/installation.json: |-
      {"version": 1, "id": "7a2af80804052d59cc4b2613382c5df9"}
    terminal/sessions/73670064c3d1b976f86c370c8c78186d.json: |-
      {"version": 1, "backend": "local", "session": "audited", "cwd": "<ROOT>/work", "exports": {}}
  runs:
  - [exit 3]
  - [echo forbidden]
  - [--timeout, '0.2', sleep 60]
kept_container:
  files:
    config.yaml: |
      terminal:
        backend: docker
        docker_image: test.local/debian:1
    terminal/installation.json: |-
      {"version": 1, "id": "b06c052d2de8c55814c47bd9d20a3c81"}
    terminal/sandboxes/<DOCKER-RECORD>/gate: ''
    terminal/sandboxes/<DOCKER-RECORD>/record.json: |-
      {"version": 1, "backend": "docker", "task_id": "<TASK>", "persistent": true, "open": false, "time": 1798236249}
    terminal/sandboxes/<DOCKER-RECORD>/users: ''
  container:
    Name: <TASK>-<VARIANT>
    Image: test.local/debian:1
    Entrypoint: [sleep]
    Cmd: ['2147483647']
    Labels:
      hermes-terminal.profile: <PROFILE>
      hermes-terminal.recipe: |-
        {"settings": {"container_cpu": 1.0, "container_disk": 51200, "container_memory": 5120, "docker_extra_args": [], "docker_image": "test.local/debian:1", "docker_mount_cwd_to_workspace": false, "docker_network": true, "docker_pids_limit": 1024, "docker_run_as_host_user": false, "docker_shm_size": "1g", "docker_snap_compat": false, "docker_volumes": []}, "version": 1}
      hermes-terminal.task: <TASK>
modal_snapshots:
  files:
    terminal/backends/modal/<TASK>.json: |-
      {"version": 1, "snapshots": [{"image_id": "im-171c539ef3874020b9ced6265e7bfca8", "taken": 1798236250.9964335, "task_id": "<TASK>", "base_image": "nousresearch/hermes-sandbox:desktop", "final": false}, {"image_id": "im-a281cd4d121d48549099f6ee57767d0d", "taken": 1798236251.7701426, "task_id": "<TASK>", "base_image": "nousresearch/hermes-sandbox:desktop", "final": true}]}
    terminal/installation.json: |-
      {"version": 1, "id": "ee2f2686552894916994e952f2a14c08"}
    terminal/sandboxes/<MODAL-RECORD>/gate: ''
    terminal/sandboxes/<MODAL-RECORD>/record.json: |-
      {"version": 1, "backend": "modal", "task_id": "<TASK>", "persistent": true, "open": false, "time": 1798236251}
    terminal/sandboxes/<MODAL-RECORD>/users: ''
