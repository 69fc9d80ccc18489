#!/usr/bin/env bats
# How a trace starts and ends, and what an empty one says.

load lib/harness

@test "one line on standard error names the targets, and the result is alone on standard output" {
	container_start web calls
	container_start db calls
	trace syscall-latency -c web -c db -d 0.1 --format json
	assert_equal "$(grep -c '^Tracing ' "$ERR")" 1
	assert_matches "$ERR" '^Tracing .*web'
	assert_matches "$ERR" '^Tracing .*db'
	expect '.targets | length | is(2)'
}

@test "the probes are live by the time of the Tracing line" {
	local line

	container_start web calls 1000
	mkfifo "$BATS_TEST_TMPDIR/pipe"
	trace_through sh -c "exec \"\$@\" 2>$BATS_TEST_TMPDIR/pipe" sh
	trace_launch syscall-latency -c web --format json

	# Not polled, so that the calls follow the line as closely as they can.
	exec 5<"$BATS_TEST_TMPDIR/pipe"
	read -r -t "$WAIT_SECONDS" -u 5 line
	workload_run web
	trace_stop
	assert_equal "${line%% *}" Tracing
	expect 'target | calls("getsid") | is(1000)'
}

@test "--duration ends the trace, in seconds or with a unit" {
	local duration

	container_start web calls
	for duration in 0.3 300ms; do
		trace syscall-latency -c web --duration "$duration" --format json
		expect '.duration_ns | between(300e6; 5e9)' 'target.state | is("running")'
	done
}

@test "why says that -i does not keep it running, and -d forever does" {
	container_start web calls
	trace_start why -c web -i 1 --format json
	assert_matches "$ERR" '^Tracing web for 10.0 s\.$'
	assert_matches "$ERR" '^why stops then even with -i.* -d forever'
	trace_stop
	trace why -c web -i 50ms -d 0s100ms
	refute_matches "$ERR" forever

	trace_start why -c web -i 1 -d forever --format json
	assert_equal "$(<"$ERR")" 'Tracing web. Ctrl-C ends the trace.'
	trace_await_lines 11
	trace_stop
}

@test "SIGTERM ends the trace and prints the result, as SIGINT does" {
	container_start web calls 1000
	trace_start syscall-latency -c web --duration 10m --format json
	workload_run web
	trace_stop TERM
	expect 'target | calls("getsid") | is(1000)'
}

# Whether ctbpf has begun to block or catch SIGTERM, the first thing that it can do about it.
tracer_expects_sigterm() {
	[[ /proc/$TRACER/exe -ef $CTBPF ]] &&
		grep -qE '^Sig(Blk|Cgt):.*[4-7c-f]...$' "/proc/$TRACER/status"
}

@test "a signal during start-up still gives a result" {
	local command

	container_start web calls
	for command in profile syscall-latency; do
		trace_launch "$command" -c web --format json
		POLL_SECONDS=0.001 wait_until tracer_expects_sigterm
		trace_stop TERM
		expect 'target.name | is("web")'
	done
}

@test "Ctrl-C, which reaches the helpers too, still gives a named profile" {
	container_start web cpu-split 200
	trace_through setsid env --default-signal=INT
	trace_start profile -c web -F 999 --format json
	workload_run web
	kill -INT -- "-$TRACER"
	trace_wait
	expect 'target | share(passes("heavy")) | at_least(0.5)'
}

@test "a closed pipe ends the trace quietly" {
	container_start web calls
	trace_through bash -o pipefail -c '"$@" | head -n 1' bash
	trace syscall-latency -c web -i 50ms --format json
	expect 'target.name | is("web")'
	refute_matches "$ERR" '^Tracing ' --invert-match
}

# The kernel objects that ctbpf holds, as bpftool's arguments: "prog show id 12".
tracer_bpf_objects() {
	sed -nE 's/^(prog|map|link)_id:\s*/\1 show id /p' "/proc/$TRACER"/fdinfo/* | sort -u
}

bpf_object_is_gone() {
	! bpftool "$@" &>/dev/null
}

sandbox_contents() {
	find /run /var/lib /dev/shm "$CGROUP_MOUNT$SANDBOX_CGROUP" \
		-path "$BATS_RUN_TMPDIR" -prune -o -path "$BOXES" -prune -o -print | sort
	cat /proc/self/mountinfo
}

@test "kill -9 leaves no BPF object, process, cgroup, mount or file behind" {
	local command before objects object

	need_command bpftool
	container_start web cpu-split 200
	mkdir "$CGROUP_MOUNT$TRACER_CGROUP"
	before=$(sandbox_contents)

	for command in profile syscall-latency; do
		trace_start "$command" -c web
		workload_run web
		objects=$(tracer_bpf_objects)
		assert_matches <(echo "$objects") '^prog '
		kill -KILL "$TRACER"
		trace_wait 137

		wait_until cgroup_is_empty "$TRACER_CGROUP"
		while read -r -a object; do
			wait_until bpf_object_is_gone "${object[@]}"
		done <<<"$objects"
		diff <(echo "$before") <(sandbox_contents)
	done
}

# expect_empty STATE REASON: every command says so about web, in JSON and in text.
expect_empty() {
	local command

	for command in profile syscall-latency; do
		trace "$command" -c web -d 0.1 --format json
		expect "target | [.state, .empty] | is([\"$1\", \"$2\"])"
		trace "$command" -c web -d 0.1
		assert_matches "$OUT" "$2" --ignore-case
	done
}

@test "an empty result says that the target was idle" {
	container_start web calls
	wait_until process_is "$(pid_of web)" S
	expect_empty running idle
}

@test "an empty result says that the target is frozen" {
	container_start web calls
	runc pause web
	expect_empty frozen frozen
}

@test "an empty result says that the target has ended" {
	local format

	for format in json text; do
		container_start "$format" calls
		trace_start syscall-latency -c "$format" --syscall getsid --format "$format"
		workload_quit "$format"
		trace_wait
		assert_matches "$OUT" ended --ignore-case
		[[ $format == text ]] || expect 'target | [.state, .empty] | is(["ended", "ended"])'
	done
}

@test "a result that holds something gives no reason for being empty" {
	container_start web calls
	trace_round web syscall-latency -c web --format json
	expect 'target | [.state, .empty] | is(["running", null])'
}
