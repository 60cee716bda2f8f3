#!/bin/bash
# Usage: cluster.sh PROGRAM_DIRECTORY DATA_DIRECTORY SANDBOX_IMAGE PAGE
# Starts a one-node cluster, and tests a pod of deploy/kubernetes in it. Run it as the first process of new network,
# mount and process namespaces: the cluster then reaches no other host, and ends with this script.
set -euo pipefail
manifests=$PWD/deploy/kubernetes data=$2 sandbox_image=$3 page=$4 node_address=10.99.0.1
export PATH=$1:$PATH KUBECONFIG=$data/kubeconfig KUBECACHEDIR=$data/cache
cd "$data"

wait_until() {
  for _ in $(seq 180); do "$@" &>/dev/null && return || sleep 1; done
  echo "timed out waiting for: $*" >&2
  tail -n 5 ./*.log >&2
  return 1
}

expect_output() {
  local output
  output=$("${@:2}")
  [[ $output == *"$1"* ]] || { echo "${*:2} did not print $1: $output" >&2 && return 1; }
}

isolate_node() {
  mount --make-rprivate /
  for directory in /run /var/lib /var/log; do mount -t tmpfs tmpfs $directory; done
  mount --make-rshared /
  # The kubelet requires these machine-wide settings. It is shown files instead, so that the machine keeps its own.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p .)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  ip link add node0 type veth peer name node1
  ip address add $node_address/24 dev node0
  for link in lo node0 node1; do ip link set $link up; done
  ip route add default via $node_address
}

start_control_plane() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  openssl genrsa -out signing.key 2048
  etcd &>etcd.log &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address $node_address \
    --endpoint-reconciler-type none --cert-dir . --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-issuer https://localhost --service-account-key-file signing.key \
    --service-account-signing-key-file signing.key --service-cluster-ip-range 10.0.0.0/24 \
    --kubelet-preferred-address-types InternalIP &>api-server.log &
  kubectl config set-cluster test --server https://127.0.0.1:6443 --certificate-authority "$data/apiserver.crt"
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context test --cluster test --user admin --namespace deskhand
  kubectl config use-context test
  wait_until kubectl get --raw /readyz
  for program in kube-controller-manager kube-scheduler; do
    $program --kubeconfig kubeconfig --leader-elect=false --secure-port 0 &>$program.log &
  done
}

start_node() {
  mkdir cni home
  cat >cni/pods.conflist <<EOF
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
EOF
  cat >containerd.toml <<EOF
version = 2
root = "$data/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$sandbox_image:latest"
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$data/cni" }
EOF
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
protectKernelDefaults: true
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
EOF
  containerd --config containerd.toml &>containerd.log &
  wait_until ctr version
  ctr --namespace k8s.io images import images.tar
  kubelet --config kubelet.yaml --kubeconfig kubeconfig --root-dir "$data/kubelet" --cert-dir pki \
    --hostname-override node --node-ip $node_address &>kubelet.log &
  kubectl apply --filename - <<EOF
apiVersion: v1
kind: PersistentVolume
metadata: { name: home }
spec:
  capacity: { storage: 2Gi }
  accessModes: [ReadWriteOnce]
  local: { path: $data/home }
  nodeAffinity:
    required: { nodeSelectorTerms: [{ matchExpressions: [{ key: kubernetes.io/hostname, operator: Exists }] }] }
EOF
}

run_in_pod() { kubectl exec desktop-0 -- "$@"; }
get_pod_field() { kubectl get pod desktop-0 --output "jsonpath={$1}"; }
wait_until_ready() { wait_until expect_output true get_pod_field '.status.containerStatuses[0].ready'; }

open_page() {
  run_in_pod deskhand launch firefox-esr /home/deskhand/form.html --desktop main --timeout-ms 120000 >/dev/null
  wait_until expect_output "$1" run_in_pod deskhand windows
}

test_pod() {
  # The namespace warns of a pod template that violates the restricted profile.
  kubectl apply --kustomize "$manifests" --validate=strict --warnings-as-errors
  expect_output "would violate PodSecurity" sh -c 'kubectl create deployment bad --image=none --dry-run=server 2>&1'
  wait_until_ready
  kubectl exec --stdin desktop-0 -- tee form.html <<<"$page" >/dev/null
  open_page "City unset"
  run_in_pod deskhand wait -w firefox appears City --role textbox
  expect_output verified run_in_pod deskhand set-value -w firefox --role textbox City 北京上海

  local request='{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18",
    "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}}'
  local post=(curl --silent --noproxy '*' --write-out '%{http_code}' --json "$request"
    --header 'Accept: application/json, text/event-stream' "http://$(get_pod_field .status.podIP):8765/mcp")
  expect_output 401 "${post[@]}"
  expect_output serverInfo "${post[@]}" --header "X-Deskhand-Token: $(run_in_pod cat .local/state/deskhand/http/token)"
  expect_output serverInfo kubectl exec --stdin desktop-0 -- deskhand mcp --desktop main <<<"${request//$'\n'/}"

  kubectl delete pod desktop-0
  wait_until_ready
  open_page "City 北京上海"
  # shellcheck disable=SC2016
  run_in_pod sh -c 'kill -STOP "$(grep -lx Xvfb /proc/[0-9]*/comm | cut -d/ -f3)"'
  wait_until expect_output 1 get_pod_field '.status.containerStatuses[0].restartCount'
  wait_until_ready
  kubectl delete statefulset desktop --cascade=foreground
}

isolate_node
start_control_plane
start_node
test_pod
echo "The pod ran its task, served MCP, kept its profile when it was replaced, and was restarted when it hung."
