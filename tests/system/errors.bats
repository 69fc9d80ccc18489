#!/usr/bin/env bats
# A refusal has the right status, names its cause, and never shows libbpf's log.

load lib/harness

prepare() {
	container_start web calls
}

@test "an unknown container is followed by the candidates" {
	trace_fails 1 absent profile --container absent
	assert_matches "$ERR" web
}

@test "one unknown container among known ones is an error" {
	trace_fails 1 absent syscall-latency --container web --container absent
}

@test "an ambiguous prefix is followed by the containers that it matches" {
	container_start 3f9c1a calls
	container_start 3f9d2b calls
	trace_fails 1 3f9c1a profile --container 3f9
	assert_matches "$ERR" 3f9d2b
}

@test "a container that has ended is an error" {
	workload_quit web
	trace_fails 1 web profile --container web
}

@test "a path that is no cgroup is an error" {
	local path

	for path in "$BATS_TEST_TMPDIR" "$CGROUP_MOUNT$SANDBOX_CGROUP/"{absent,web/cgroup.procs}; do
		trace_fails 1 cgroup syscall-latency --cgroup "$path"
		assert_matches "$ERR" "$path"
	done
}

@test "a pid that does not exist is an error" {
	local never_a_pid

	never_a_pid=$(</proc/sys/kernel/pid_max)
	trace_fails 1 "$never_a_pid" profile --pid "$never_a_pid"
}

@test "what is no pid namespace is an error" {
	trace_fails 1 'pid namespace' profile --pidns "/proc/$(pid_of web)/ns/mnt"
	trace_fails 1 namespace profile --pidns "$BOXES/web/pid"
	trace_fails 1 namespace profile --pidns 12345
}

@test "a bad number is wrong usage" {
	local value

	for value in fast 0 -5 99x 99999999999999999999; do
		trace_fails 2 "$value" profile -c web -F "$value"
	done
	for value in soon -1 5parsecs nan 1e400; do
		trace_fails 2 "$value" profile -c web --duration "$value"
	done
	trace_fails 2 interval profile -c web --interval 0
	trace_fails 2 "$(pid_of web)x" profile --pid "$(pid_of web)x"
	trace_fails 2 huge profile -c web --ring-size huge
	trace_fails 2 map-size syscall-latency -c web --map-size 0
}

@test "an unknown call name is wrong usage" {
	trace_fails 2 raed syscall-latency -c web --syscall write,raed
}

@test "an unknown command, option or format is wrong usage" {
	trace_fails 2 porfile porfile -c web
	trace_fails 2 frobnicate profile -c web --frobnicate
	trace_fails 2 yaml profile -c web --format yaml
	trace_fails 2 folded syscall-latency -c web --format folded
	trace_fails 2 stray profile -c web stray
}

@test "no scope is wrong usage, and the containers are listed" {
	trace_fails 2 --container profile --duration 0.1
	assert_matches "$ERR" web
}

@test "an output file that cannot be made is an error before the trace starts" {
	trace_fails 1 absent/result.json profile -c web -o "$BATS_TEST_TMPDIR/absent/result.json"
}

@test "a result that cannot be written is an error" {
	trace_launch syscall-latency -c web --duration 0.1 --format json -o /dev/full
	trace_wait 1
	assert_matches "$ERR" 'No space left'
}

@test "an ordinary user is told to become root" {
	trace_as_nobody
	trace_fails 1 'sudo|root' profile --container web
	trace_fails 1 'sudo|root' syscall-latency --cgroup "$SANDBOX_CGROUP/web"
	trace_fails 125 'sudo|root' syscall-latency -- true
}

@test "root without capabilities is told which it lacks" {
	trace_through setpriv --bounding-set -all --inh-caps -all
	trace_fails 1 'CAP_(BPF|PERFMON|SYS_ADMIN)' syscall-latency --container web
}
