#!/usr/bin/env bats
# Options choose the branches that the verifier sees, so the widest combinations are loaded.

load lib/harness
load lib/serve
load lib/loading

EVERYTHING=(record --with 'why,syscall-latency,net-latency,stat' --slower-than 1 --by thread --comm '*' "${BRIEFLY[@]}")

# bats test_tags=full-core
@test "every probe loads for a client, with every kind of scope" {
	serve_start
	tenant_start web calls
	trace_inside web 0
	trace "${EVERYTHING[@]}" --pid 1 --ns /proc/1/ns/net -c web
}

# bats test_tags=full-core
@test "every probe loads where every kind of scope is divided among its containers" {
	container_start web calls
	trace "${EVERYTHING[@]}" --by container --pid "$(pid_of web)" --ns "/proc/$(pid_of web)/ns/mnt" \
		-c web --exclude twin --under "$SANDBOX_CGROUP"
}

# bats test_tags=full-core
@test "every probe loads for a user, and for later containers" {
	local by

	serve_start
	for by in container process cgroupns; do
		trace "${EVERYTHING[@]}" --by "$by" --all --under "$SANDBOX_CGROUP" --exclude twin
	done
	trace_as_user 47113
	trace "${EVERYTHING[@]}" --by process --unwind user
}

# bats test_tags=core
@test "the histograms load with their filters, and with no CAP_SYS_ADMIN" {
	trace_through setpriv --bounding-set -all,+bpf,+perfmon,+sys_ptrace,+dac_read_search
	trace record --with syscall-latency,runq-latency,block-latency --syscall read --errors \
		--device "$(any_device)" --cgroup "$SANDBOX_CGROUP" "${BRIEFLY[@]}"
	if grep -q btf_trace_sock_send_length /sys/kernel/btf/vmlinux || (($(</proc/sys/kernel/perf_event_paranoid) < 3)); then
		trace net-latency --cgroup "$SANDBOX_CGROUP" -d 0.1
	else
		trace_fails 1 'kprobes.*perf_event_paranoid.*CAP_SYS_ADMIN' net-latency --cgroup "$SANDBOX_CGROUP" -d 0.1
	fi
}

# bats test_tags=full-core
@test "every probe loads with every filter" {
	expect_filters_to_load
}
