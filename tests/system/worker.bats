#!/usr/bin/env bats
# The process that parses a container's files can do nothing else, and can be replaced.

load lib/harness
load lib/limits

# Sets $WORKER, once it has named the first round of the container web.
start_with_worker() {
	container_start web stages
	container_start db cpu-split 80
	trace_start profile -c web -c db -F 999 -i 50ms --format json
	workload_run web
	wait_until grep -q first_stage "$OUT"
	find_worker
}

find_worker() {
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

@test "a worker that is stopped is replaced" {
	start_with_worker
	kill -STOP "$WORKER"
	expect_trace_to_go_on
}

# To the tracer, that is a worker which hangs in a file system.
freeze_worker() {
	need 'cgroup v2' test -e "$CGROUP_MOUNT$TRACER_CGROUP/cgroup.freeze"
	cgroup_move "$SANDBOX_CGROUP/frozen" "$WORKER"
	echo 1 >"$CGROUP_MOUNT$SANDBOX_CGROUP/frozen/cgroup.freeze"
	wait_until grep -q 'frozen 1' "$CGROUP_MOUNT$SANDBOX_CGROUP/frozen/cgroup.events"
}

@test "while a worker hangs, results go on, count every sample, and say what they lack" {
	start_with_worker
	freeze_worker
	workload_run db
	trace_await_lines 3
	! process_has_ended "$WORKER" || fail "the results waited for the worker's deadline"
	trace_stop
	expect_lines 'sum(.[] | lost) | is(0)' \
		'sum(.[].taken) - sum(.[].targets[].samples) | is(0)' \
		'[.[] | target("db") | select(.samples > 0)][0] | advises("lack frames or names")'
}

@test "Ctrl-C does not wait for the deadline of a worker that hangs, and costs no samples" {
	container_start web stages
	container_start db cpu-split 80
	trace_start profile -c web -c db -F 999 --format json
	workload_run web
	wait_until find_worker 2>/dev/null
	freeze_worker
	workload_run db
	kill -INT "$TRACER"
	WAIT_SECONDS=6 trace_wait
	expect 'lost | is(0)' '.taken - sum(.targets[].samples) | is(0)' \
		'target("db").samples | at_least(30)' \
		'target("db") | if samples(passes("heavy")) >= 30 then true else advises("No names from .*took too long") end'
}

@test "Ctrl-C while an interval is due and the worker is busy costs no frames" {
	"$BUILD/maze" 100000 3>&- &
	local maze=$!

	defer kill "$maze"
	trace_start profile --pid "$maze" -F 999 -i 10ms --format json
	wait_until find_worker 2>/dev/null
	cgroup_move_everywhere "$SANDBOX_CGROUP/slow" "$WORKER"
	limit_cpu slow 25
	sleep 0.5
	kill -INT "$TRACER"
	trace_wait
	expect_lines 'sum(.[].taken) | at_least(100)' \
		'{stacks: [.[].targets[].stacks[]]} | samples(.complete | not) | is(0)'
}

@test "a million functions that are called at random lose nothing, and all have their names" {
	"$BUILD/maze" 100000 3>&- &
	local maze=$!

	defer kill "$maze"
	trace profile --pid "$maze" -F 999 -d 2 --format json
	# A room's place in the file gives its number.
	expect 'lost | is(0)' '.duration_ns | between(2e9; 2.5e9)' \
		'.taken - target.samples | is(0)' '.taken | at_least(100)' \
		'target | share(.complete and all(.frames[]; .name)) | is(1)' \
		'[target.stacks[].frames[] | select(.name | startswith("hall_"))
			| (.name | split("_") | (.[1] | tonumber) * 10000 + (.[3] | tonumber)) * 80 - .offset]
			| (length | at_least(1000)), (max - min | between(0; 79))'
}
