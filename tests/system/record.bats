#!/usr/bin/env bats
# Recording now, and reporting later.

load lib/harness
load lib/recording

@test "one recording gives every view that it was made with, exactly, and is private" {
	container_start web calls 1000 2
	container_start db naps 3
	record_start -c web -c db --with syscall-latency,why,stat -i 50ms
	workload_run web db
	trace_stop
	assert_matches "$ERR" '^Recorded .* in .*/trace.rec \([0-9.]+ KiB\)\.$'
	assert_equal "$(stat -c %a "$RECORDING" "$STORE" | xargs)" '600 700'
	workload_quit web
	workload_quit db

	report
	expect '.command | is("syscall-latency")' '.lost | is({})' \
		'target("web") | calls("getsid") | is(3000)' \
		'target("web").in_flight | map(.name) | is(["read"])' \
		"target(\"web\") | [.runtime, .cgroup, .namespaces.pid.ino > 0] | is([\"runc\", \"$SANDBOX_CGROUP/web\", true])"
	report --by thread -c web
	expect '[.targets[] | calls("getsid")] | is([1000, 1000, 1000])'
	report --by process -c web
	expect 'target | [.container_pid, calls("getsid")] | is([1, 3000])'
	report --view offcpu --container db
	expect 'target | [samples(passes("long_nap")), samples(passes("never_wakes"))] | is([3, 1])'
	export TWIN_MAY_SHOW=yes
	report --view why --container db
	# shellcheck disable=SC2016 # for jq
	expect 'target.threads | is(2)' '.duration_ns as $all | sum(target.time_ns[]) | near(2 * $all; 3)'
	report --view stat --container db
	expect 'target.counters["context-switches"] | at_least(6)'
	report --view RUNQ_LATENCY --container db
	expect 'target.wait.count | at_least(6)'
	trace report "$RECORDING" --view offcpu -o "$BATS_TEST_TMPDIR/waits.svg"
	assert_matches "$BATS_TEST_TMPDIR/waits.svg" long_nap
}

@test "a recording is cut by container, and what is shown and lost is still what was taken" {
	container_start web cpu-split 200
	container_start db stages
	record_start -c web -c db -F 499
	workload_run db web
	trace_stop
	report --container we
	expect 'target.name | is("web")' '.taken == target.samples' \
		'target.samples | samples_of(report; 499; 20)' 'target | share(passes("heavy")) | between(0.5; 0.95)'
	report --exclude web
	expect 'target.name | is("db")' '.taken == target.samples'
	trace_fails 1 '^  db ' report "$RECORDING" --container mail
	trace_fails 1 'has no offcpu; its views are: profile$' report "$RECORDING" --view offcpu
}

@test "a recording is cut by time, and its parts add up" {
	local middle_ms

	container_start web calls 100
	record_start -c web --with syscall-latency -i 100ms
	workload_run web
	await_step && await_step
	middle_ms=$(recorded_ms)
	workload_run web web
	trace_stop
	report --to "${middle_ms}ms"
	expect 'target | calls("getsid") | is(100)' ".duration_ns / 1e6 | floor | is($middle_ms)"
	report --from "${middle_ms}ms"
	expect 'target | calls("getsid") | is(200)'
	report -i 200ms
	expect_lines 'length | at_least(2)' 'sum(.[] | target | calls("getsid")) | is(300)'
	trace_fails 1 'has nothing from then' report "$RECORDING" --from 1h
	trace_fails 2 'there is no svg' report "$RECORDING" --format svg
}

@test "restarts and moves are in the recording" {
	record_start -c web --wait --with syscall-latency --under "$SANDBOX_CGROUP"
	container_start web calls 100
	workload_run web
	wait_until runc delete --force web
	rm -r "$BOXES/web"
	container_start web calls 30
	workload_run web
	trace_stop
	report
	expect 'target | [.restarts, calls("getsid")] | is([1, 130])' 'target.moves | any(.change == "namespaces")'
}

@test "--keep-last keeps a window whose oldest part has its names" {
	container_start web cpu-split 60000
	workload_release web
	record_start -c web -F 499 -i 50ms --keep-last 400ms -d 1.5
	trace_wait
	report
	expect '.duration_ns | between(4e8; 1e9)'
	report --to 150ms
	expect 'target | share(has_chain(["main", "heavy"]) or has_chain(["main", "light"])) | at_least(0.9)'
	refute_matches "$ERR" unfinished
	assert_equal "$(stat -c %a "$RECORDING"*)" 600
}

@test "--max-size stops cleanly" {
	container_start web cpu-split 60000
	workload_release web
	record_start -c web -F 999 -i 20ms --max-size 12K
	trace_wait
	assert_matches "$ERR" '^Stopped at --max-size'
	(($(stat -c %s "$RECORDING") <= 12288))
	report
	expect 'target.samples | at_least(1)'
	[[ ! -s $ERR ]]
}

@test "after kill -9 or a full disk, what was written is read, with a warning" {
	container_start web calls 100
	record_start -c web --with syscall-latency -i 50ms
	workload_run web
	await_step && await_step
	kill -KILL "$TRACER"
	trace_wait 137
	report
	expect 'target | calls("getsid") | is(100)'
	assert_matches "$ERR" 'is unfinished.*Its first [0-9.]+ s are read'

	record_on_a_disk_of 4K
	record_start -c web --with syscall-latency -i 20ms
	trace_wait 1
	assert_matches "$ERR" 'No space left on device; its first [0-9.]+ s can be read'
	report
	assert_matches "$ERR" unfinished
}

@test "a run that fails to start leaves an existing file alone, and makes none" {
	local record=(record -o "$RECORDING" --store "$STORE")

	trace_fails 1 'no container' "${record[@]}" -c absent
	[[ ! -e $RECORDING ]]
	echo precious >"$RECORDING"
	chmod 644 "$RECORDING"
	trace_fails 1 'no container' "${record[@]}" -c absent
	trace_fails 125 'cannot write to the store' "${record[@]}" --store "$RECORDING/store" -- true
	trace_fails 2 'add that to --with' "${record[@]}" --errors -- true
	trace_fails 2 'why accounts for all time' "${record[@]}" --with why,offcpu --min 1ms -- true
	trace_launch "${record[@]}" -- /absent
	trace_wait 127
	assert_equal "$(<"$RECORDING")" precious
	trace "${record[@]}" -- true
	assert_equal "$(stat -c %a "$RECORDING")" 600
	trace_fails 2 'would overwrite' report "$RECORDING" -o "$RECORDING"
}

@test "a file that is no recording, or a newer one, is refused by name" {
	: >"$RECORDING"
	trace_fails 1 'trace.rec is not a ctbpf recording: it is empty' report "$RECORDING"
	printf 'PERFILE2%080d' 0 >"$RECORDING"
	trace_fails 1 'but one of perf' report "$RECORDING"
	printf '\x89CTBPF\r\n\7\0\0\0\0\0\0\0' >"$RECORDING"
	trace_fails 1 'trace.rec has format version 7' report "$RECORDING"
	trace_fails 1 'a folder with no recording' report "$BATS_TEST_TMPDIR"
	trace_fails 1 'not a regular file' report /dev/null
	trace_fails 1 'cannot open /absent' report /absent
}

@test "a recording holds no byte of a stack" {
	local secret=hunter2-in-the-environment

	trace record -o "$RECORDING" --no-store --unwind user -F 999 -- env "KEY=$secret" "$ROOTFS/bin/cpu-split" 100
	report
	expect 'target.copied | at_least(20)'
	python3 "$HARNESS/unpack-recording.py" "$RECORDING" >"$OUT"
	assert_matches "$OUT" heavy
	refute_matches "$OUT" "$secret"
}

@test "progress shows on a terminal, and nowhere else" {
	container_start web calls
	script --quiet --return --command "$CTBPF record -c web -o $RECORDING --no-store -i 100ms -d 0.9" /dev/null </dev/null >"$OUT"
	assert_matches "$OUT" $'\rRecorded [0-9]+ ms, '
	trace record -c web -o "$RECORDING" --no-store -i 100ms -d 0.7
	refute_matches "$ERR" $'\r'
}

@test "a report names the filters that bear on its view" {
	container_start web calls 10
	record_start -c web --with syscall-latency,offcpu --syscall getsid --errors --min 5ms --comm 'c*'
	trace_stop
	report --view syscall-latency
	expect '.filters | map([.option, .value]) | is([["syscall", "getsid"], ["errors", null], ["comm", "c*"]])'
	assert_matches "$ERR" '^ctbpf: recorded with --syscall getsid --errors --comm c\*, so'
	report --view offcpu
	expect '.filters | map(.option) | is(["min", "comm"])'
}
