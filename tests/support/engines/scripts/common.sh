# shellcheck shell=bash
# Sourced by each engine's script, which daemon.py starts in new namespaces and a directory of its own.
set -euo pipefail
if [ "$PPID" != 1 ] || ! grep -qzxF "$0" /proc/1/cmdline; then
  echo "This needs namespaces of its own, so only daemon.py may start it." >&2
  exit 2
fi

# daemon NAME COMMAND...
daemon() { "${@:2}" </dev/null >"$1.log" 2>&1 & }

# Waits for a command to succeed. daemon.py sets the time limit.
await() { until "$@" >await.log 2>&1; do sleep 0.2; done; }

# All that an engine stores goes to memory, and ends with the namespace.
hide_system_state() {
  local directory
  for directory in /run /var/lib /var/log /var/cache; do mount -t tmpfs tmpfs "$directory"; done
  mount --make-rshared /
  ip link set lo up
}

# Port 5000 serves what registry.py wrote. Port 5001 asks for a password that nobody has.
start_registries() {
  local port
  for port in 5000 5001; do
    echo "{version: 0.1, storage: {filesystem: {rootdirectory: $PWD/registry}}, http: {addr: '127.0.0.1:$port'}}" >"$port.yml"
  done
  daemon registry docker-registry serve 5000.yml
  daemon locked-registry env REGISTRY_AUTH=htpasswd REGISTRY_AUTH_HTPASSWD_REALM=test \
    REGISTRY_AUTH_HTPASSWD_PATH="$PWD/htpasswd" docker-registry serve 5001.yml
  for port in 5000 5001; do await bash -c ": </dev/tcp/127.0.0.1/$port"; done
}

# import_images CLIENT...
import_images() {
  "$@" import "$CACHE/debian.tar" test.local/debian:1
  "$@" import -c 'ENV PATH=/bin' "$CACHE/busybox.tar" test.local/busybox:1
}

# import_family CLIENT...: small images that differ in working directory, user and home.
import_family() {
  mkdir -p family/{app/src,etc,home/dev/project,srv}
  printf '%s\n' root:x:0:0::/root:/bin/sh dev:x:1000:1000::/home/dev:/bin/sh \
    nobody:x:65534:65534::/nonexistent:/bin/sh >family/etc/passwd
  chown -R 1000:1000 family/home/dev
  cp "$CACHE/busybox.tar" family.tar
  tar --delete -f family.tar ./etc/passwd
  tar --numeric-owner -rf family.tar -C family ./app ./etc/passwd ./home ./srv
  local import=("$@" import -c 'ENV PATH=/bin')
  "${import[@]}" -c 'WORKDIR /app' family.tar test.local/app:1
  "${import[@]}" -c 'WORKDIR /home/dev/project' -c 'USER dev' family.tar test.local/dev:1
  "${import[@]}" -c 'USER nobody' family.tar test.local/nobody:1
  "${import[@]}" -c 'WORKDIR /srv' -c 'USER 4321' -c 'ENV HOME=/tmp' family.tar test.local/numeric:1
}

# Control groups belong to no namespace, so an engine's are kept below one parent and removed at the end.
cgroup=/$(basename "$PWD")
remove_cgroups() {
  kill -KILL -1 2>/dev/null || true # every process of this PID namespace, and no other
  for _ in $(seq 50); do
    find /sys/fs/cgroup -depth -type d -path "*$cgroup*" -delete 2>/dev/null && return
    sleep 0.1
  done
}
trap remove_cgroups EXIT

# Returns when the process that started us closes our input, or dies.
serve() {
  touch ready
  cat >/dev/null
}
