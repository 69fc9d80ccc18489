#!/usr/bin/env bats
# record --dir: always on, within its limits, and through accidents.

load lib/harness
load lib/recording

prepare() {
	RECORDING=$BATS_TEST_TMPDIR/flight/recorder
}

# folder_start ARGS...
folder_start() {
	trace_start record --dir "$RECORDING" --store "$STORE" "$@"
}

segments() {
	find "$RECORDING" -name '2*Z.rec' -printf '%f\n' | sort
}

has_segments() {
	(($(segments | wc -l) >= $1))
}

is_gone() {
	[[ ! -e $1 ]]
}

@test "by default it records why without the sockets, in private, and keeps a second recorder out" {
	container_start web cpu-split 400
	folder_start -c web
	workload_run web
	"$CTBPF" record --dir "$RECORDING/" -c web --no-store 2>"$BATS_TEST_TMPDIR/second" && fail 'a second one ran'
	assert_matches "$BATS_TEST_TMPDIR/second" 'another ctbpf is recording in'
	trace_stop TERM
	assert_matches "$ERR" '^Recorded .* in .*/recorder \([0-9.]+ K?i?B\)\.$'
	assert_equal "$(stat -c %a "$RECORDING" "$RECORDING"/* | xargs)" '700 600'
	export TWIN_MAY_SHOW=yes
	report
	expect '.command | is("why")' 'target.time_ns.running | near(report.cpu_ns; 15)' 'target.caveat | test("not seen")'
	report --view profile
	expect 'target.samples | samples_of(report; 19; 50)'
	trace_fails 2 '--dir and -o both' record --dir "$RECORDING" -o "$BATS_TEST_TMPDIR/x.rec" -c web
}

@test "segments stand alone, add up exactly, and go by age without being written again" {
	local first sum total=0 segment

	container_start web calls 1000
	mkdir -p "$RECORDING"
	echo mine >"$RECORDING/20200101-notes.rec"
	folder_start -c web --with syscall-latency -i 50ms --keep-last 3s
	wait_until has_segments 2
	first=$RECORDING/$(segments | head -n 1)
	ln "$first" "$BATS_TEST_TMPDIR/first"
	sum=$(cksum <"$first")
	wait_until is_gone "$first"
	assert_equal "$(cksum <"$BATS_TEST_TMPDIR/first")" "$sum"
	for _ in 1 2 3; do
		workload_run web
		let_time_pass 0.3
	done
	trace_stop
	report
	expect 'target | [calls("getsid"), .restarts] | is([3000, 0])' '.gaps | is([])' '.duration_ns | between(3e9; 4e9)'
	for segment in $(segments); do
		total=$((total + $("$BUILD/released/ctbpf" report "$RECORDING/$segment" --format json | jq '[.targets[0].syscalls[] | select(.name == "getsid").count] | add + 0')))
	done
	trace_fails 2 'would overwrite' report "$RECORDING" --from -100ms -o "$RECORDING/$(segments | sed -n 2p)"
	assert_equal "$total $(<"$RECORDING/20200101-notes.rec")" '3000 mine'
}

@test "after kill -9 it goes on in the same folder, and the gap is shown and not counted" {
	container_start web calls 1000
	folder_start -c web --with syscall-latency -i 100ms
	workload_run web
	await_step
	await_step
	kill -KILL "$TRACER"
	trace_wait 137
	workload_run web
	let_time_pass 1
	folder_start -c web --with syscall-latency -i 100ms
	workload_run web
	trace_stop
	report
	assert_equal "$(<"$ERR")" ''
	expect 'target | calls("getsid") | is(2000)' '.gaps | length | is(1)' '.gaps[0].duration_ns | at_least(1e9)'
	trace report "$RECORDING" --timeline
	assert_matches "$OUT" '^system calls .*[^?]\?{5,}[^?]'
	assert_matches "$OUT" '^Gap: nothing was recorded from 20.* \([0-9.]+ s\)\.$'

	folder_start -c web --with syscall-latency --syscall getpid
	trace_stop
	report
	assert_matches "$ERR" 'recorded with other options is left out: 20'
	expect 'target | calls("getsid") | is(0)'
}

@test "on a disk that it fills itself it drops the oldest, and loses no step" {
	local first

	record_on_a_disk_of 128K
	container_start web calls 10
	folder_start -c web --with why,syscall-latency --no-store -i 10ms
	wait_until has_segments 1
	first=$RECORDING/$(segments | head -n 1)
	wait_until is_gone "$first"
	workload_run web
	trace_stop
	assert_matches "$ERR" 'is full, so the oldest segments are dropped early'
	report --view syscall-latency
	expect '.gaps | is([])' 'target | calls("getsid") | is(10)'
}

@test "on a disk that another fills it keeps what it has, and goes on when there is room" {
	record_on_a_disk_of 1M
	container_start web calls 1000
	folder_start -c web --with syscall-latency -i 10ms
	workload_run web
	await_step
	await_step
	cat /dev/zero >"${RECORDING%/*}/filler" 2>/dev/null || true
	wait_until grep -q 'is full, so nothing is recorded' "$ERR"
	rm "${RECORDING%/*}/filler"
	wait_until grep -q 'has room again' "$ERR"
	workload_run web
	trace_stop
	report
	expect 'target | calls("getsid") | is(2000)' '.gaps | length | is(1)'
}
