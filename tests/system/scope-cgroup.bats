#!/usr/bin/env bats
# --cgroup

load lib/harness

# expect_cgroup_counts PATH: traced by that spelling, the container web shows its 1,000 calls.
expect_cgroup_counts() {
	trace_round web syscall-latency --cgroup "$1" --format json
	expect 'target | calls("getsid") | is(1000)' "target.cgroup | is(\"$SANDBOX_CGROUP/web\")"
}

@test "--cgroup takes a path below the mount, with or without a trailing slash" {
	container_start web calls 1000
	expect_cgroup_counts "$CGROUP_MOUNT$SANDBOX_CGROUP/web"
	expect_cgroup_counts "$CGROUP_MOUNT$SANDBOX_CGROUP/web/"
}

@test "--cgroup takes the spellings of /proc/PID/cgroup and of perf -G" {
	container_start web calls 1000
	expect_cgroup_counts "$SANDBOX_CGROUP/web"
	expect_cgroup_counts "${SANDBOX_CGROUP#/}/web"
	expect_cgroup_counts "$(grep "$SANDBOX_CGROUP" "/proc/$(pid_of web)/cgroup" | tail -n 1)"
}

# bats test_tags=v1
@test "--cgroup with a v1 path follows that hierarchy alone" {
	local v1=/sys/fs/cgroup/freezer$SANDBOX_CGROUP

	[[ -d $v1 ]] || skip "this machine has no v1 hierarchy; a guest runs this test"
	container_start web calls 1000
	process_start guest calls 200
	mkdir "$v1/web/child"
	pid_of guest >"$v1/web/child/cgroup.procs"

	trace_start syscall-latency --cgroup "$v1/web" --format json
	workload_run web guest
	trace_stop
	expect 'target | calls("getsid") | is(1200)'
}

# bats test_tags=full-core
@test "--cgroup covers a container started below it during the trace" {
	container_start --cgroup pod/web web calls 1000
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/pod" --format json
	container_start --cgroup pod/a/b/c/late late calls 200
	workload_run web late
	trace_stop
	expect 'target | calls("getsid") | is(1200)'
}

@test "--cgroup leaves out the parent, and a sibling with a longer name" {
	process_start pod calls 30
	process_start pod/web calls 1000
	process_start pod/web2 calls 200
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/pod/web" --format json
	workload_run pod pod/web pod/web2
	trace_stop
	expect 'target | calls("getsid") | is(1000)'
}

@test "a process counts only while it is in the cgroup" {
	process_start web calls 0
	process_start visitor calls 1000
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/web" --format json
	workload_run visitor
	cgroup_move "$SANDBOX_CGROUP/web" "$(pid_of visitor)"
	workload_run visitor
	cgroup_move "$SANDBOX_CGROUP/visitor" "$(pid_of visitor)"
	workload_run visitor
	trace_stop
	expect 'target | calls("getsid") | is(1000)'
}

@test "profile takes --cgroup" {
	container_start web cpu-split 200
	trace_round web profile --cgroup "$SANDBOX_CGROUP/web" -F 999 --format json
	expect 'target | share(passes("heavy")) | at_least(0.5)'
}

@test "a cgroup target outlives its processes, and ends when it is removed" {
	process_start web calls 1000
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/web" -i 100ms --format json
	workload_run web
	workload_quit web
	trace_await_lines 3
	cgroup_destroy "$SANDBOX_CGROUP/web"
	trace_wait
	expect_lines 'sum(.[] | target | calls("getsid")) | is(1000)' \
		'last | target.state | is("ended")'
}
