#!/usr/bin/env bats
# The process that parses a container's files can do nothing else, and can be replaced.

load lib/harness

# Sets $WORKER, once it has named the first round of the container web.
start_with_worker() {
	container_start web stages
	container_start db cpu-split 80
	trace_start profile -c web -c db -F 999 -i 50ms --format json
	workload_run web
	wait_until grep -q first_stage "$OUT"
	while read -r WORKER; do
		[[ $(<"/proc/$WORKER/comm") != ctbpf-worker ]] || return 0
	done <"$CGROUP_MOUNT$TRACER_CGROUP/cgroup.procs"
	fail "there is no worker"
}

# The file that was being asked about may lose its names, and no other.
expect_trace_to_go_on() {
	workload_run web db
	wait_until grep -q '"heavy"' "$OUT"
	wait_until process_has_ended "$WORKER"
	trace_stop
	expect_lines '{stacks: [.[] | target("db").stacks[]]}
			| samples(ends_in(["main", "heavy", "burn", "spin"])) | at_least(30)' \
		'{stacks: [.[] | target("web").stacks[]]} | samples(true) - samples(passes("first_stage")) | at_least(20)'
}

# bats test_tags=arch
@test "the worker has no privilege, an empty root, and only files to read" {
	local status

	start_with_worker
	status=/proc/$WORKER/status
	assert_matches "$status" $'^Uid:(\t65534){4}$'
	assert_matches "$status" $'^Gid:(\t65534){4}$'
	assert_matches "$status" '^Groups:\s*$'
	refute_matches "$status" '^Cap(Inh|Prm|Eff|Amb):\s*0*[1-9a-f]'
	assert_matches "$status" '^NoNewPrivs:\s*1$'
	assert_matches "$status" '^Seccomp:\s*2$'
	refute_matches "/proc/$WORKER/limits" '^Max data size +unlimited'
	assert_equal "$(find "/proc/$WORKER"/{root,cwd}/ -mindepth 1 -print -quit 2>&1)" ''
	assert_equal "$(tr -d '\0' <"/proc/$WORKER/environ")" ''

	# A link's mode says how the file is open. A directory would lead out of the root.
	find "/proc/$WORKER/fd" -mindepth 1 -printf '%Y %M %l\n' >"$BATS_TEST_TMPDIR/held"
	assert_matches "$BATS_TEST_TMPDIR/held" '^f lr-x------ .*/bin/stages$'
	refute_matches "$BATS_TEST_TMPDIR/held" '^(f lr-x------ |f .* /memfd:vdso|s .* socket:|c .* /dev/null$)' --invert-match
	trace_stop
}

@test "a worker that is killed is replaced" {
	start_with_worker
	kill -KILL "$WORKER"
	expect_trace_to_go_on
}

@test "a worker that is killed while it is idle costs no file its names" {
	start_with_worker
	trace_await_lines 3
	kill -KILL "$WORKER"
	wait_until process_has_ended "$WORKER"
	workload_run db
	trace_stop
	expect_lines 'sum(.[] | target("db") | samples(passes("heavy"))) | at_least(30)'
}

# bats test_tags=slow
@test "a worker that is stopped is given up on, and replaced" {
	start_with_worker
	kill -STOP "$WORKER"
	expect_trace_to_go_on
}
