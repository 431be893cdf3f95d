#!/bin/bash
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

hide_system_state
[ ! -d /opt ] || mount -t tmpfs tmpfs /opt
echo "{\"deprecated-key-path\": \"$PWD/key.json\"}" >daemon.json
daemon dockerd dockerd --config-file daemon.json --host "$DOCKER_HOST" \
  --iptables=false --ip6tables=false --bip 10.80.0.1/24 --cgroup-parent "$cgroup" --exec-opt native.cgroupdriver=cgroupfs
start_registries
await docker version
import_images docker
import_family docker
serve
