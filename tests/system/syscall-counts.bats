#!/usr/bin/env bats
# syscall-latency on workloads whose calls are known.

load lib/harness

# bats test_tags=core
@test "N calls count as exactly N, across threads and children" {
	container_start web calls 5000 3 2
	trace_round web syscall-latency --container web --format json
	expect 'target | calls("getsid") | is(30000)' \
		'target | call("getsid") | sum(.buckets[].count) | is(30000)' \
		'target | call("getsid").errors | is(0)' \
		'.lost | is({})'
}

@test "calls made before the trace are not counted" {
	container_start web calls 1000
	workload_run web
	trace_round web syscall-latency --container web --format json
	expect 'target | calls("getsid") | is(1000)'
}

@test "the twin that other tests rule out does show when it is the target" {
	export TWIN_MAY_SHOW=yes
	trace syscall-latency --container twin --duration 0.5 --format json
	expect 'target | calls("getpriority", "getsid", "nanosleep", "chdir") | at_least(1)'
	trace profile --container twin -F 999 --duration 0.5 --format json
	expect 'target | samples(passes("twin_work")) | at_least(1)'
}

@test "a 20 ms sleep has its median within 7%" {
	container_start web sleeper 20 41
	trace_round web syscall-latency --container web --format json
	expect 'target | call("nanosleep").count | is(41)' \
		'target | call("nanosleep").p50_ns | near(report.median_ns; 7)' \
		'target | call("nanosleep").total_ns | between(41 * 20e6; report.total_ns)' \
		'target | call("nanosleep").max_ns | between(20e6; report.max_ns)'
}

@test "a histogram's buckets, percentiles and sums agree with each other" {
	container_start web calls 10000
	trace_round web syscall-latency --container web --format json
	expect 'target.syscalls[] | sum(.buckets[].count) == .count' \
		'target.syscalls[] | [.p50_ns, .p90_ns, .p99_ns, .max_ns, .total_ns] | is(sort)' \
		'target.syscalls[] | [.buckets[] | .lo_ns, .hi_ns] | is(sort)' \
		'target.syscalls[] | .total_ns >= sum(.buckets[] | .lo_ns * .count)' \
		'target.syscalls[] | .total_ns <= sum(.buckets[] | .hi_ns * .count)'
}

# bats test_tags=arch
@test "each of many different calls has its own name" {
	container_start web variety 10
	trace_round web syscall-latency --container web --format json
	expect 'target | calls(report.names[]) | is(10)'
}

@test "errors are counted by name" {
	container_start web failing
	trace_round web syscall-latency --container web --format json
	expect 'target | call("chdir") | [.count, .errors] | is([60, 30])' \
		'target | call("chdir").errnos | is({ENOENT: 20, ENOTDIR: 10})' \
		'target | call("getsid") | [.count, .errors, .errnos] | is([40, 0, {}])'
}

@test "a call with no name shows by its number" {
	container_start web failing
	trace_round web syscall-latency --container web --format json
	expect 'target | call("syscall_1000").errnos | is({ENOSYS: 5})'
}

@test "--errors keeps only the calls that failed" {
	container_start web failing
	trace_round web syscall-latency --container web --errors --format json
	expect 'target | call("chdir") | [.count, .errors] | is([30, 30])' \
		'target | calls("getsid") | is(0)' \
		'target.syscalls[] | .count == .errors'
}

@test "--syscall keeps only the named calls" {
	container_start web failing
	trace_round web syscall-latency --container web --syscall getsid --format json
	expect 'target | call_names | is(["getsid"])' 'target | calls("getsid") | is(40)'

	trace_round web syscall-latency --container web --syscall chdir,getsid --format json
	expect 'target | call_names | is(["chdir", "getsid"])' \
		'target | call("chdir") | [.count, .errors] | is([60, 30])'
}

@test "with -i each line holds its own interval" {
	container_start web calls 1000
	trace_start syscall-latency --container web -i 100ms --format json
	for _ in 1 2 3; do
		workload_run web
		trace_await_lines 3
	done
	trace_stop
	expect_lines 'sum(.[] | target | calls("getsid")) | is(3000)' \
		'map(target | calls("getsid")) | max | between(1; 1000)' \
		'last | target | calls("getsid") | is(0)' \
		'map(.start) | is(sort)'
}

@test "no call is lost between intervals" {
	container_start web calls 300000 2
	trace_round web syscall-latency --container web -i 20ms --format json
	expect_lines 'sum(.[] | target | calls("getsid")) | is(900000)' \
		'map(select(target | calls("getsid") > 0)) | length | at_least(2)'
}

@test "with -i the maximum starts afresh in each interval" {
	container_start web sleeper 3600000
	trace_start syscall-latency --container web --syscall nanosleep -i 100ms --format json
	for intervals in 10 0; do
		workload_release web
		wait_until process_waits_in "$(pid_of web)" nanosleep
		trace_await_lines "$intervals"
		kill -USR1 "$(pid_of web)"
		workload_await web
		trace_await_lines 2
	done
	trace_stop
	expect_lines '[.[] | target.syscalls[].count] | is([1, 1])' \
		'[.[] | target.syscalls[].max_ns][1] | between(1; report.max_ns)'
}
