#!/usr/bin/env bats
# --container, with runc. runtimes.bats has podman and Docker.

load lib/harness

@test "a target carries the container's name, runtime, cgroup and namespaces" {
	local pid_namespace cgroup_namespace cgroup_id

	container_start web calls
	pid_namespace=$(stat -L --format '{dev: %d, ino: %i}' "/proc/$(pid_of web)/ns/pid")
	cgroup_namespace=$(stat -L --format '{dev: %d, ino: %i}' "/proc/$(pid_of web)/ns/cgroup")
	cgroup_id=$(stat --format %i "$CGROUP_MOUNT$SANDBOX_CGROUP/web")
	trace syscall-latency -c web -d 0.1 --format json
	expect 'target | [.id, .name, .runtime] | is(["web", "web", "runc"])' \
		"target | [.cgroup, .cgroup_id] | is([\"$SANDBOX_CGROUP/web\", $cgroup_id])" \
		"target.namespaces.pid | is($pid_namespace)" \
		"target.namespaces.cgroup | is($cgroup_namespace)"
}

@test "a unique prefix of an id selects the container" {
	container_start 3f9c1a2b7d4e calls 1000
	container_start 3f0000000000 calls
	trace_round 3f9c1a2b7d4e syscall-latency -c 3f9 --format json
	expect 'target.id | is("3f9c1a2b7d4e")' 'target | calls("getsid") | is(1000)'
}

@test "a whole name wins over a longer one that starts with it" {
	container_start web calls 1000
	container_start web2 calls 200
	trace_start syscall-latency -c web --format json
	workload_run web web2
	trace_stop
	expect 'target | calls("getsid") | is(1000)'
}

@test "a container that shares the host's pid namespace is traced alone" {
	container_start --host-pids web calls 1000
	process_start neighbour calls 200
	trace_start syscall-latency -c web --format json
	workload_run web neighbour
	trace_stop
	expect 'target | calls("getsid") | is(1000)' 'target.in_flight[] | .comm | is("calls")'
}

@test "a container that shares the host's pid namespace is profiled alone" {
	container_start --host-pids web cpu-split 200
	trace_round web profile -c web -F 999 --format json
	expect 'target | share(passes("heavy")) | at_least(0.5)' \
		'target | [.stacks[].comm] | unique | is(["cpu-split"])'
}

@test "a child cgroup made during the trace belongs to the container" {
	container_start web calls 1000
	trace_start syscall-latency -c web --format json
	workload_run web
	cgroup_move "$SANDBOX_CGROUP/web/made/later" "$(pid_of web)"
	workload_run web
	trace_stop
	expect 'target | calls("getsid") | is(2000)'
}

@test "a child cgroup made during the trace is profiled" {
	container_start web cpu-split 200
	trace_start profile -c web -F 999 --format json
	cgroup_move "$SANDBOX_CGROUP/web/made/later" "$(pid_of web)"
	workload_run web
	trace_stop
	expect 'target | samples(passes("heavy")) | at_least(75)'
}

@test "a container whose first process sits in a child cgroup is traced whole" {
	container_start web calls 1000
	process_start web/service calls 200
	cgroup_move "$SANDBOX_CGROUP/web/init.scope" "$(pid_of web)"
	trace_start syscall-latency -c web --format json
	workload_run web web/service
	trace_stop
	expect 'target | calls("getsid") | is(1200)'
}

@test "a process that enters with exec counts" {
	container_start web calls
	trace_start syscall-latency -c web --format json
	container_exec web calls 200
	trace_stop
	expect 'target | calls("getsid") | is(200)'
}

@test "the trace ends when every container has ended" {
	container_start web calls 1000
	container_start db calls 200
	trace_start syscall-latency -c web -c db --format json
	workload_run web
	workload_quit web
	runc delete web
	let_time_pass 0.3
	workload_run db
	workload_quit db
	trace_wait
	expect 'target("web") | [.state, calls("getsid")] | is(["ended", 1000])' \
		'target("db") | [.state, calls("getsid")] | is(["ended", 200])'
}

@test "a profile ends with its container, and keeps its names" {
	container_start web cpu-split 400
	trace_start profile -c web -F 999 --format json
	workload_run web
	workload_quit web
	trace_wait
	expect 'target.state | is("ended")' 'target | share(passes("heavy")) | at_least(0.5)'
}
