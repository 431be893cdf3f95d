#!/bin/bash
# One node, with no DNS and no service proxy.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"
PATH=$CACHE/kubernetes/bin:$PATH
address=10.77.0.1

# The kubelet insists on these machine-wide values. It is shown copies, and can change nothing.
for directory in /proc/sys/vm /proc/sys/kernel; do mount --bind -o ro "$directory" "$directory"; done
pretend_sysctl() { echo "$2" >"${1#*/}" && mount --bind "${1#*/}" "/proc/sys/$1"; }
pretend_sysctl vm/overcommit_memory 1
pretend_sysctl kernel/panic 10
pretend_sysctl kernel/panic_on_oops 1

hide_system_state
ip link add node type bridge
ip address add "$address/24" dev node
ip link set node up

start_runtime() {
  mkdir cni
  cat >cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "isGateway": true, "ipam": {"type": "host-local", "subnet": "10.78.0.0/24"}}]}
END
  cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "test.local/pause:1"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
END
  daemon containerd containerd --config containerd.toml
}

# podman only turns the root file systems into an image archive.
load_images() {
  local podman=(podman --storage-driver vfs --cgroup-manager cgroupfs --events-backend none --network-config-dir "$PWD/networks")
  import_images "${podman[@]}"
  "${podman[@]}" import -c 'ENTRYPOINT ["/bin/sleep", "2147483647"]' "$CACHE/busybox.tar" test.local/pause:1
  import_family "${podman[@]}"
  "${podman[@]}" save --multi-image-archive test.local/{debian,busybox,pause,app,dev,nobody,numeric}:1 | ctr --namespace k8s.io images import -
}

start_control_plane() {
  local token
  token=$(openssl rand -hex 16)
  printf '%s\n' "$token,admin,1,system:masters" "$token-guest,guest,2" >tokens.csv
  openssl genrsa -out accounts.key 2048
  cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: admin
clusters:
  - {name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $PWD/certs/apiserver.crt}}
  - {name: stopped, cluster: {server: "https://127.0.0.1:6444"}}
users:
  - {name: admin, user: {token: $token}}
  - {name: guest, user: {token: $token-guest}}
  - {name: expired, user: {token: expired}}
contexts:
  - {name: admin, context: {cluster: test, user: admin}}
  - {name: guest, context: {cluster: test, user: guest}}
  - {name: expired, context: {cluster: test, user: expired}}
  - {name: stopped, context: {cluster: stopped, user: admin}}
END
  daemon etcd etcd --data-dir /run/etcd
  daemon apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs \
    --bind-address 127.0.0.1 --advertise-address "$address" --service-cluster-ip-range 10.79.0.0/24 \
    --token-auth-file tokens.csv --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://test.local
}

start_node() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
volumePluginDir: $PWD/volume-plugins
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
  daemon controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.key --flex-volume-plugin-dir "$PWD/volume-plugins"
  daemon scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  daemon kubelet kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --hostname-override node --node-ip "$address"
}

mount -t tmpfs tmpfs /dev/shm # podman's locks
start_runtime
start_control_plane
load_images
await kubectl get --raw /readyz
start_node
await kubectl wait --for condition=Ready node/node
await kubectl get serviceaccount default
serve
kubectl delete pods --all --all-namespaces --grace-period 1 --timeout 30s
