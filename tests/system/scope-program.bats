#!/usr/bin/env bats
# -- PROGRAM

load lib/harness

# bats test_tags=full-core
@test "a program is traced with its threads and children, from after its execve" {
	trace syscall-latency --format json -- "$ROOTFS/bin/calls" 1000 2 3
	expect 'target | calls("getsid") | is(6000)' 'target | calls("execve") | is(0)'
}

@test "a program is profiled through a shell, and named" {
	trace profile -F 999 --format json -- sh -c "$ROOTFS/bin/cpu-split-dynamic 400; true"
	expect 'target | share(ends_in(["main", "heavy", "burn", "spin"])) | at_least(0.5)' \
		'target | samples(.comm == "ctbpf") | is(0)'
}

@test "the exit status is the program's, and the result is still printed" {
	trace_launch syscall-latency --format json -- sh -c "$ROOTFS/bin/calls 1000; exit 42"
	trace_wait 42
	expect 'target | calls("getsid") | is(1000)'
}

@test "a program that a signal killed gives 128 plus the signal" {
	trace_launch syscall-latency -- sh -c 'kill -KILL $$'
	trace_wait 137
}

@test "a program that is not found gives 127" {
	trace_launch syscall-latency -- no-such-program
	trace_wait 127
	assert_matches "$ERR" no-such-program
}

@test "a failure of ctbpf gives 125, and the program does not run" {
	trace_fails 125 absent profile --container absent -- touch "$BATS_TEST_TMPDIR/ran"
	[ ! -e "$BATS_TEST_TMPDIR/ran" ]
}

@test "wrong usage gives 2 with a program too" {
	trace_fails 2 fast profile -F fast -- true
}

@test "the program's output makes way for a machine-readable result" {
	trace syscall-latency --format json -- expr 1234000 + 567
	expect 'target.syscalls | length | at_least(1)'
	assert_matches "$ERR" '^1234567$'
}

@test "the program keeps standard output beside text, or when the result goes to a file" {
	trace syscall-latency -- expr 1234000 + 567
	assert_matches "$OUT" '^1234567$'
	trace syscall-latency -o "$BATS_TEST_TMPDIR/result.json" -- expr 1234000 + 567
	assert_equal "$(<"$OUT")" 1234567
}

@test "the program inherits no descriptor and no signal mask from ctbpf" {
	local result=$BATS_TEST_TMPDIR/result.json

	trace_through env --default-signal
	trace profile -o "$result" -- grep -E '^Sig(Blk|Ign)' /proc/self/status
	refute_matches "$OUT" '[1-9a-f][0-9a-f]*$'
	assert_matches "$OUT" '^SigBlk'
	trace profile -o "$result" -- ls -l /proc/self/fd/
	refute_matches "$OUT" 'anon_inode|socket:|result\.json'
}

@test "with a scope the program is not traced, and sets how long the trace lasts" {
	container_start web calls 1000
	box_create timer
	trace_start syscall-latency -c web --format json -- \
		env "GATE=$BOXES/timer" "$ROOTFS/bin/calls" 200
	assert_matches "$ERR" '^Tracing .*web.*(env|program)'
	wait_until test -e "$BOXES/timer/ready"
	workload_run web
	printf gq >"$BOXES/timer/gate"
	trace_wait
	expect 'target | calls("getsid") | is(1000)'
	assert_matches "$BOXES/timer/report" 200
}
