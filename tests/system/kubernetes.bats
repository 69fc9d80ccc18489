#!/usr/bin/env bats
# Kubernetes on containerd, with a real kubelet: only in --full.
# bats file_tags=kubernetes

load lib/harness
load lib/listing
load lib/kubernetes

setup() {
	need_whole_machine
}

# expect_pods_listed CGROUP_PATTERN
expect_pods_listed() {
	list
	expect_listed app app proxy
	expect "target(\"proxy\") | [.id, .runtime, .pod, .image, .pid, .labels.tier] | is([\"$(id_of web-proxy)\",
			\"containerd\", \"shop/web-node\", \"localhost/workloads:1\", $(pid_of web-proxy), \"front\"])" \
		"target(\"proxy\").cgroup | test(\"^$1\$\")" \
		'[.targets[] | select(.name == "app") | [.pod, .labels.tier]] |
			is([["batch/etl-node", "back"], ["shop/web-node", "front"]])'
}

expect_containers_selected() {
	expect_traced web-proxy proxy proxy
	expect_traced etl-app "containerd://$(id_of etl-app)" app
	trace_fails 1 'pod shop/web-node' syscall-latency --container app
}

# expect_kubernetes DRIVER CGROUP_PATTERN
expect_kubernetes() {
	kubelet_start "$1"
	pod_create shop web '{"tier": "front"}' app proxy
	pod_create batch etl '{"tier": "back"}' app
	pod_await web app proxy
	pod_await etl app
	expect_pods_listed "$2"
	expect_containers_selected
}

@test "Kubernetes with the cgroupfs driver" {
	expect_kubernetes cgroupfs '/kubepods/besteffort/pod[^/]*/[0-9a-f]{64}'
}

@test "Kubernetes with the systemd driver" {
	expect_kubernetes systemd '/kubepods.slice/.*/cri-containerd-[0-9a-f]{64}.scope'
}
