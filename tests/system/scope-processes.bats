#!/usr/bin/env bats
# --pidns and --pid, and scopes that overlap.

load lib/harness

# in_pid_namespace NAME COMMAND...: in that container's pid namespace, and nothing else of it.
in_pid_namespace() {
	nsenter --target "$(pid_of "$1")" --pid "${@:2}"
}

@test "--pidns takes a path, an inode number or pid:[INODE]" {
	local path spelling

	container_start web calls 1000
	path=/proc/$(pid_of web)/ns/pid
	for spelling in "$path" "$(stat -L --format %i "$path")" "$(readlink "$path")"; do
		trace_round web syscall-latency --pidns "$spelling" --format json
		expect 'target | calls("getsid") | is(1000)'
	done
}

@test "--pidns covers nested namespaces in any cgroup, and no other namespace" {
	container_start web calls 1000
	trace_start syscall-latency --pidns "/proc/$(pid_of web)/ns/pid" --format json
	workload_run web
	in_pid_namespace web unshare --pid --fork "$ROOTFS/bin/calls" 200
	(cgroup_exec "$SANDBOX_CGROUP/web" "$ROOTFS/bin/calls" 30)
	trace_stop
	expect 'target | calls("getsid") | is(1200)'
}

@test "a pid namespace target ends with its first process" {
	container_start web cpu-split 400
	trace_start profile --pidns "/proc/$(pid_of web)/ns/pid" -F 999 --format json
	workload_run web
	workload_quit web
	trace_wait
	expect 'target.state | is("ended")' 'target | share(passes("heavy")) | at_least(0.5)'
}

@test "--pid covers threads and children, and nothing else of the container" {
	container_start web calls 1000 2 3
	trace_start syscall-latency --pid "$(pid_of web)" --format json
	workload_run web
	container_exec web calls 200
	trace_stop
	expect 'target | calls("getsid") | is(6000)'
}

@test "profile takes --pid" {
	container_start web cpu-split 200
	trace_round web profile -p "$(pid_of web)" -F 999 --format json
	expect 'target | share(passes("heavy")) | at_least(0.5)'
}

@test "a pid target ends with its last process, not its first" {
	local box=$BOXES/parent

	box_create orphan
	process_start parent sh -c "exec 5<>$box/gate; : >$box/ready; read -r -n 1 <&5
		GATE=$BOXES/orphan $ROOTFS/bin/calls 1000 & echo \$! >$BOXES/orphan/pid"
	trace_start syscall-latency --pid "$(pid_of parent)" --format json
	workload_quit parent
	workload_wait_for orphan ready
	let_time_pass 0.3
	workload_run orphan
	workload_quit orphan
	trace_wait
	expect 'target | [.state, calls("getsid")] | is(["ended", 1000])'
}

# bats test_tags=full-core
@test "an event counts once: for the pid, else the namespace, else the deepest cgroup" {
	container_start --cgroup pod/web web calls 1000
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/pod" --container web \
		--pidns "/proc/$(pid_of web)/ns/pid" --pid "$(pid_of web)" --format json
	workload_run web
	container_exec web calls 200
	(cgroup_exec "$SANDBOX_CGROUP/pod/web" "$ROOTFS/bin/calls" 30)
	(cgroup_exec "$SANDBOX_CGROUP/pod/other" "$ROOTFS/bin/calls" 4)
	trace_stop
	expect '[.targets[] | calls("getsid")] | sort | is([4, 30, 200, 1000])'
}

@test "a container that is selected several times counts once" {
	container_start web calls 1000
	trace_round web syscall-latency -c web -c web --cgroup "$SANDBOX_CGROUP/web" --format json
	expect 'sum(.targets[] | calls("getsid")) | is(1000)'
}

@test "a sample counts once where targets overlap" {
	container_start web cpu-split 800
	trace_round web profile -c web --pid "$(pid_of web)" -F 999 --format json
	expect 'sum(.targets[].samples) | samples_of(report; 999; 15)' \
		'[.targets[] | select(.samples > 0)] | length | is(1)'
}
