#!/usr/bin/env bats
# --by, and the table that compares targets.

load lib/harness

# bats test_tags=full-core
@test "--by process and --by thread split the calls, and give both pids" {
	container_start web calls 100 2 1
	trace_round web syscall-latency --container web --by process --format json
	expect '[.targets[] | calls("getsid")] | is([300, 100])' \
		".targets[0] | [.pid, .container_pid, .comm, .container] | is([$(pid_of web), 1, \"calls\", \"web\"])"
	trace_round web syscall-latency --container web --by thread --format json
	expect '[.targets[] | calls("getsid")] | is([100, 100, 100, 100])' \
		'[.targets[].tid] | unique | length | is(4)'
}

@test "a process goes by the name that it has after exec" {
	trace syscall-latency --by process --format json -- sh -c "$ROOTFS/bin/calls 100; true"
	expect '[.targets[] | [.comm, calls("getsid")]] | is([["sh", 0], ["calls", 100]])'
}

@test "--by process splits samples, and names the stacks" {
	trace profile --by process -F 499 --format folded -- sh -c "$ROOTFS/bin/red 100; $ROOTFS/bin/blue 100; true"
	assert_matches "$OUT" '^red:[0-9]+;red;.*red_leaf'
	assert_matches "$OUT" '^blue:[0-9]+;blue;.*blue_leaf'
}

# The tracer shares the program's pid namespace, where the next id can be chosen.
@test "threads and processes that had the same id stay apart" {
	trace_through unshare --pid --fork --mount-proc
	trace syscall-latency --syscall getsid --by thread --format json -- "$ROOTFS/bin/storm" reuse 20
	expect '[.targets[] | select(.tid == 100) | calls("getsid")] | [length, unique] | is([40, [1]])' \
		'names | unique | length | at_least(40)'
	trace syscall-latency --syscall getsid --by process --format json -- "$ROOTFS/bin/storm" reuse 20
	expect '[.targets[] | select(.pid == 100) | calls("getsid")] | [length, unique] | is([20, [1]])'
}

@test "--by process shows root each command line, as text" {
	container_start web calls 100 1 1
	trace_round web syscall-latency --container web --by process --format json
	expect '[.targets[].command_line] | is(["calls 100 1 1", "calls 100 1 1"])'
	trace syscall-latency --by process -- sh -c "$ROOTFS/bin/calls 7; true" $'\e[2J'
	assert_matches "$OUT" '^Command: .*/calls 7$'
	assert_matches "$OUT" '^Command: sh -c .*true \\x1b\[2J$'
	trace syscall-latency --by process --format json -- sh -c true "$(printf '%02000d' 0)"
	expect 'target.command_line | [length < 1100, endswith("0...")] | is([true, true])'
}

@test "--by cgroupns tells apart the containers of one cgroup" {
	container_start --cgroup shop/web web calls 100
	container_start --cgroup shop/db db calls 30
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/shop" --by cgroupns --format json
	workload_run web db
	trace_stop
	expect "target(\"$(readlink "/proc/$(pid_of web)/ns/cgroup")\") | calls(\"getsid\") | is(100)" \
		"target(\"$(readlink "/proc/$(pid_of db)/ns/cgroup")\") | calls(\"getsid\") | is(30)"
}

@test "with several targets, text opens with a table that compares them" {
	container_start web calls 1
	container_start db sleeper 20 2
	trace_start syscall-latency --container web --container db --syscall getsid,nanosleep
	workload_run web db
	trace_stop
	assert_matches <(sed -n 1p "$OUT") '^TARGET +CALLS +TOTAL +ERRORS +MOST TIME IN$'
	assert_matches <(sed -n 2p "$OUT") '^db +2 +[0-9.]+ ms +0 +nanosleep$'
	assert_matches <(sed -n 3p "$OUT") '^web +1 .* getsid$'
}
