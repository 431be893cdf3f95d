#!/bin/bash
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

hide_system_state
mount -t tmpfs tmpfs /dev/shm # podman's locks
# crun refuses hybrid control groups, and the default ulimits need CAP_SYS_RESOURCE.
cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
init_path = "/usr/bin/tini-static"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_config_dir = "$PWD/networks"
END
printf '[storage]\ndriver = "overlay"\ngraphroot = "/var/lib/storage"\nrunroot = "/run/storage"\n' >"$CONTAINERS_STORAGE_CONF"
printf '[[registry]]\nlocation = "127.0.0.1:%s"\ninsecure = true\n' 5000 5001 >"$CONTAINERS_REGISTRIES_CONF"
# Docker Hub's names lead to the private registry. As on Debian, there is no registry for short names.
printf '[[registry]]\nprefix = "docker.io/hub"\nlocation = "127.0.0.1:5000"\ninsecure = true\n' >>"$CONTAINERS_REGISTRIES_CONF"
start_registries
import_images podman
import_family podman
serve
podman rm --all --force --time 0
