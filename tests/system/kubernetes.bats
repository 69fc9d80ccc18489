#!/usr/bin/env bats
# Kubernetes on containerd, with a real kubelet: only in --full.
# bats file_tags=kubernetes

load lib/harness
load lib/listing
load lib/kubernetes

prepare() {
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

expect_pods_selected() {
	trace_start syscall-latency --pod shop/web-node --format json
	workload_run web-app web-proxy etl-app
	trace_stop
	expect '[.targets[] | [.pod, .name, calls("getsid")]] | sort |
		is([["shop/web-node", "app", 1000], ["shop/web-node", "proxy", 1000]])'

	trace_round etl-app syscall-latency --label tier=back --format json
	expect 'target | [.pod, calls("getsid")] | is(["batch/etl-node", 1000])'
}

# The kubelet starts a container again under a new id.
expect_restart_followed() {
	trace_start syscall-latency --pod 'batch/*' --container app --wait --format json
	workload_run etl-app
	rm "$BOXES/etl-app/ready"
	workload_quit etl-app
	pod_await etl app
	workload_run etl-app
	trace_stop
	expect 'target | [.name, .restarts, calls("getsid")] | is(["app", 1, 2000])'
}

expect_later_pod_named() {
	trace_start syscall-latency --all --exclude twin --format json
	pod_create shop late '{}' job
	pod_await late job
	workload_run late-job
	trace_stop
	expect '[.targets[].name] | sort | is(["app", "app", "job", "proxy"])' \
		'target("job") | [.pod, calls("getsid")] | is(["shop/late-node", 1000])'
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
	expect_pods_selected
	expect_restart_followed
	expect_later_pod_named
}

@test "Kubernetes with the cgroupfs driver" {
	expect_kubernetes cgroupfs '/kubepods/besteffort/pod[^/]*/[0-9a-f]{64}'
}

@test "Kubernetes with the systemd driver" {
	expect_kubernetes systemd '/kubepods.slice/.*/cri-containerd-[0-9a-f]{64}.scope'
}

# daemon_pod_create [SED_COMMAND]: the DaemonSet's pod, as a static one. With no network plugin here,
# it uses the node's network.
daemon_pod_create() {
	{
		printf 'apiVersion: v1\nkind: Pod\n'
		sed -n -e "${1-}" -e '/^  template:/,$ s/^    //p' "$BATS_TEST_DIRNAME/../../tools/packaging/daemonset.yaml" |
			sed 's/^metadata:/&\n  name: ctbpf/; s/^spec:/&\n  hostNetwork: true/'
	} >"$KUBE/new.yaml"
	mv "$KUBE/new.yaml" "$KUBE/manifests/ctbpf.yaml"
}

scrape_has() {
	curl --silent --fail http://127.0.0.1:9817/metrics >"$OUT" && grep -qE "$1" "$OUT"
}

recorder_has_seen() {
	"$CTBPF" report /var/lib/ctbpf/recording --pod "$1" --view offcpu --format folded | grep -q ';main;'
}

# bats test_tags=daemonset
@test "the DaemonSet's pod, with its few privileges, counts a later pod from its first call" {
	local exporter labels='namespace="shop",pod="web-node",container="app",id="[0-9a-f]{12}"'

	# As on k3s, there is no /run/containerd/io.containerd.runtime.v2.task.
	kubelet_start systemd --state /run/k3s/containerd
	"$BATS_TEST_DIRNAME/../../tools/packaging/make-image" "$CTBPF" "localhost/ctbpf:$("$CTBPF" --version | cut -d ' ' -f 2)" >"$KUBE/ctbpf.tar"
	ctr --namespace k8s.io images import "$KUBE/ctbpf.tar"
	defer bash -c 'tail -n 20 /var/log/pods/*ctbpf*/*/*.log'
	daemon_pod_create
	WAIT_SECONDS=400 POLL_SECONDS=2 wait_until scrape_has ctbpf_container_info
	pod_create shop web '{}' app
	pod_await web app
	workload_run web-app
	POLL_SECONDS=1 wait_until scrape_has "^ctbpf_syscall_duration_seconds_count\\{$labels,syscall=\"getsid\"\\} 1000\$"
	assert_matches "$OUT" "^ctbpf_block_writeback_included\\{$labels\\} 1\$"
	assert_matches "$OUT" "^ctbpf_runqueue_wait_seconds_count\\{$labels\\} [1-9]"
	exporter=/proc/$(pgrep --oldest --full 'ctbpf export')
	refute_matches "$exporter/mountinfo" '/rootfs '
	if printf '%s\n' 7.2 "$(uname -r)" | sort --version-sort --check=quiet; then
		# It has the trace events, which are still skipped while a task is preempted inside bpf().
		[[ $(readlink "$exporter"/fd/*) == *perf_event* ]] || fail 'it has no trace event'
		sed -i '/cause="probe_skipped"/d' "$OUT"
	fi
	refute_matches "$OUT" '^ctbpf_lost_total.* [1-9]'

	daemon_pod_create 's/^#record //'
	WAIT_SECONDS=400 POLL_SECONDS=2 wait_until recorder_has_seen shop/web-node
}
