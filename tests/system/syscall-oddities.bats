#!/usr/bin/env bats
# Calls whose entry and exit do not pair up simply.

load lib/harness

# bats test_tags=core
@test "100 handled signals give 100 rt_sigreturn, none of them an error" {
	container_start web signals 100
	trace_round web syscall-latency --container web --format json
	expect 'target | call("rt_sigreturn") | [.count, .errors] | is([100, 0])' \
		'target | call("rt_sigsuspend") | [.count, .errnos] | is([100, {EINTR: 100}])' \
		'target | call_names | map(select(startswith("syscall_"))) | is([])'
}

need_int80() {
	[[ $HOSTTYPE == x86_64 ]] || skip "only x86-64 has int 0x80"
	need "a kernel with 32-bit system calls" "$ROOTFS/bin/int80" 1
}

# bats test_tags=core
@test "1,000 getpid calls through int 0x80 are getpid, not writev" {
	need_int80
	container_start web int80 1000
	trace_round web syscall-latency --container web --format json
	expect 'target | calls("getpid") | is(1000)' 'target | calls("writev") | is(0)'
}

@test "--syscall goes by name, not by number, for 32-bit calls too" {
	need_int80
	container_start web int80 1000
	trace_round web syscall-latency --container web --syscall getpid --format json
	expect 'target | calls("getpid") | is(1000)'
	trace_round web syscall-latency --container web --syscall writev --format json
	expect 'target.syscalls | is([])'
}

# bats test_tags=full-core,arch
@test "a call that seccomp denies after 200 ms of spinning has no latency" {
	container_start web denied 200
	trace_round web syscall-latency --container web --format json
	expect 'target | call("getpgid") | [.count, .denied, .errnos] | is([1, 1, {EPERM: 1}])' \
		'target | call("getpgid") | [.total_ns, .max_ns] | is([0, 0])' \
		'target | call("getsid") | [.count, .errors] | is([1, 0])' \
		'target | call("getsid").max_ns | between(1; 199e6)'
}

# bats test_tags=arch
@test "an interrupted call shows EINTR only if the program saw it" {
	container_start web interrupted 7 5
	trace_round web syscall-latency --container web --format json
	expect 'report.eintr | is(7)' \
		'target | call("readv") | [.errors, .errnos] | is([7, {EINTR: 7}])' \
		'target | call("readv").count | between(12; 17)' \
		'target | calls("rt_sigreturn") | is(12)'
	refute_matches "$OUT" ERESTART
}

@test "a fork is one call, though it returns twice" {
	container_start web calls 1 0 20
	trace_round web syscall-latency --container web --format json
	expect 'target | calls("clone") | is(20)'
}

# Only a signal ends this sleep, so a test can take as long as it needs.
start_traced_sleep() {
	container_start web sleeper 3600000
	SLEEPER=$(pid_of web)
	trace_start syscall-latency --container web --format json
	workload_release web
	wait_until process_waits_in "$SLEEPER" nanosleep
}

expect_one_sleep() {
	wait_until process_is "$SLEEPER" S
	kill -USR1 "$SLEEPER"
	workload_await web
	trace_stop
	expect 'target | call("nanosleep") | [.count, .errnos] | is([1, {EINTR: 1}])' \
		'target | call("nanosleep").total_ns | between(report.total_ns - 100e6; report.total_ns)' \
		'target | calls("restart_syscall") | is(0)'
}

@test "a sleep that is stopped and continued is one call" {
	start_traced_sleep
	kill -STOP "$SLEEPER"
	wait_until process_is "$SLEEPER" T
	let_time_pass 0.2
	kill -CONT "$SLEEPER"
	expect_one_sleep
}

# bats test_tags=full-core,arch
@test "a sleep that is frozen and thawed is one call" {
	start_traced_sleep
	runc pause web
	let_time_pass 0.2
	runc resume web
	expect_one_sleep
}
