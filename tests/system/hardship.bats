#!/usr/bin/env bats
# Whatever happens to the tracer, the traced go on. record.bats has the full disk.

load lib/harness

@test "a stopped tracer holds nobody up, and then has exact counts or states its losses" {
	container_start web calls 1000 3 20
	container_start db cpu-split 300
	trace_start record -c web -c db --with why,profile,syscall-latency -F 999 --ring-size 64K --no-store -o "$BATS_TEST_TMPDIR/rec"
	kill -STOP "$TRACER"
	workload_run db web
	kill -CONT "$TRACER"
	trace_stop
	trace report "$BATS_TEST_TMPDIR/rec" --view syscall-latency -c web --format json
	expect 'target | calls("getsid") | is(report.calls)' '.lost.ring_full | at_least(1)'
}

@test "with too few descriptors it fails clearly or says what it lacks, and the traced go on" {
	local limit status

	container_start web cpu-split-dynamic 100
	for limit in 6 12 20 28 36 44 52; do
		trace_through prlimit "--nofile=$limit"
		trace_launch profile -c web -F 999 --format json
		wait_until trace_is_live_or_over
		workload_run web
		kill -INT "$TRACER" 2>/dev/null || true
		status=0 && wait "$TRACER" || status=$?
		if ((status == 0)); then
			expect 'target | share(passes("main")) > 0.9 or (.advice | any(test("open files")))'
		else
			assert_equal "$status" 1
			assert_matches "$ERR" 'open files'
		fi
	done
}

@test "every limit on descriptors that stops the start is named as the cause" {
	local command limit

	for command in syscall-latency why; do
		for ((limit = 6; limit <= 40; limit++)); do
			prlimit "--nofile=$limit" "$CTBPF" "$command" -- true >"$OUT" 2>"$ERR" ||
				assert_matches "$ERR" 'open files'
		done
	done
}

@test "descriptors that run out during the trace cost no count without a word" {
	container_start web calls 100
	watch_start syscall-latency --all --format json
	prlimit --pid "$TRACER" --nofile=3:
	container_start db calls 200
	workload_run web db
	kill -INT "$TRACER" 2>/dev/null || true
	trace_wait 1
	assert_matches "$ERR" 'open files'
	workload_run web db
}
