#!/usr/bin/env bats
# Calls that have not returned, or that began before the trace.

load lib/harness

prepare() {
	container_start web sleeper 3600000
	SLEEPER=$(pid_of web)
}

begin_sleep() {
	workload_release web
	wait_until process_waits_in "$SLEEPER" nanosleep
}

end_sleep() {
	kill -USR1 "$SLEEPER"
	workload_await web
}

@test "a call that has not returned is in flight, with its age" {
	trace_start syscall-latency --container web --format json
	begin_sleep
	let_time_pass 0.2
	trace_stop
	end_sleep
	expect 'target.in_flight | map([.name, .comm]) | is([["nanosleep", "sleeper"]])' \
		"target.in_flight[0] | [.pid, .container_pid] | is([$SLEEPER, 1])" \
		'target.in_flight[0].before_trace | not' \
		'target.in_flight[0].age_ns | between(200e6; report.total_ns)' \
		'target | calls("nanosleep") | is(0)'
}

# bats test_tags=full-core,arch
@test "a call that began before the trace is in flight, with a lower bound for its age" {
	begin_sleep
	trace syscall-latency --container web --duration 0.3 --format json
	end_sleep
	expect 'target.in_flight | map([.name, .before_trace]) | is([["nanosleep", true]])' \
		"target.in_flight[0] | [.comm, .pid, .container_pid] | is([\"sleeper\", $SLEEPER, 1])" \
		'target.in_flight[0].age_ns | between(250e6; report.total_ns)' \
		'target.syscalls | is([])'
}

@test "a call that began before the trace and ends in it stays out of the histograms" {
	begin_sleep
	trace_start syscall-latency --container web --syscall nanosleep --format json
	let_time_pass 0.2
	end_sleep
	trace_stop
	expect 'target.began_earlier | map([.name, .comm]) | is([["nanosleep", "sleeper"]])' \
		"target.began_earlier[0] | [.pid, .container_pid] | is([$SLEEPER, 1])" \
		'target.began_earlier[0].age_ns | between(200e6; report.total_ns)' \
		'target | [.syscalls, .in_flight] | is([[], []])'
}

@test "with -i a waiting call is in every line, and grows older" {
	begin_sleep
	trace_start syscall-latency --container web -i 100ms --format json
	trace_await_lines 3
	trace_stop
	expect_lines '.[] | target.in_flight | map(.name) | is(["nanosleep"])' \
		'map(target.in_flight[0].age_ns) | is(unique)'
}

@test "--syscall applies to calls in flight" {
	begin_sleep
	trace syscall-latency --container web --syscall getsid --duration 0.1 --format json
	expect 'target.in_flight | is([])'
}

@test "the call of a killed process is no longer in flight" {
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/web" --format json
	begin_sleep
	kill -KILL "$SLEEPER"
	wait_until process_has_ended "$SLEEPER"
	trace_stop
	expect 'target.in_flight | is([])'
	refute_matches "$OUT" ERESTART
}

@test "text names the call that is still waiting" {
	begin_sleep
	trace syscall-latency --container web --duration 0.1
	assert_matches "$OUT" 'Still waiting.*nanosleep.*sleeper'
}
