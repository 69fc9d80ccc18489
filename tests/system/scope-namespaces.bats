#!/usr/bin/env bats
# --ns, threads that move, and ctbpf inside a container.

load lib/harness

# bats test_tags=full-core
@test "--ns takes a bind-mounted file, and counts a process from when it enters" {
	local file=$BATS_TEST_TMPDIR/uts

	touch "$file"
	unshare --uts="$file" true
	defer umount "$file"
	trace_start syscall-latency --ns "$file" --format json -- sh -c \
		"$ROOTFS/bin/calls 30; nsenter --uts=$file $ROOTFS/bin/calls 100; true"
	trace_wait
	expect 'target | calls("getsid") | is(100)' \
		'target.moves | map([.change, .comm]) | is([["entered", "calls"]])' \
		'target | .moves[0].inodes.uts == .namespaces.uts.ino'
}

@test "--ns takes every kind from /proc, and ends with the namespace's last process" {
	local kind pid

	box_create web
	GATE=$BOXES/web cgroup_exec "$SANDBOX_CGROUP/web" unshare --map-root-user --fork --pid --mount --net \
		--ipc --uts --cgroup --time "$ROOTFS/bin/calls" 100 3>&- &
	pid=$!
	wait_until test -e "$BOXES/web/ready"
	pgrep -P $pid >"$BOXES/web/pid"
	for kind in pid mnt net ipc uts cgroup time user; do
		trace_round web syscall-latency --ns "/proc/$(pid_of web)/ns/$kind" --format json
		expect 'target | calls("getsid") | is(100)' "target.name | startswith(\"$kind:[\")"
	done
	trace_start syscall-latency --ns "$(readlink "/proc/$(pid_of web)/ns/net")" --format json
	workload_quit web
	trace_wait
	expect 'target.state | is("ended")'
}

@test "a process that calls unshare leaves a namespace, and stays in its cgroup" {
	local script="$ROOTFS/bin/calls 100; exec unshare --ipc $ROOTFS/bin/calls 30" file=$BATS_TEST_TMPDIR/ipc

	touch "$file"
	unshare --ipc="$file" true
	defer umount "$file"
	mkdir "$CGROUP_MOUNT$SANDBOX_CGROUP/web"
	trace_start syscall-latency --ns "$file" --cgroup "$SANDBOX_CGROUP/web" --format json
	(cgroup_exec "$SANDBOX_CGROUP/web" nsenter --ipc="$file" sh -c "$script")
	trace_stop
	expect '[.targets[] | calls("getsid")] | is([100, 30])' \
		'[.targets[] | [.moves[].change]] | is([["entered", "left"], ["entered", "left", "entered"]])'
}

@test "a change of namespace within a target is a record too" {
	trace syscall-latency --format json -- sh -c 'unshare --uts true; true'
	expect 'target.moves | map([.change, .comm]) | is([["entered", "sh"], ["namespaces", "true"]])' \
		'target | .moves[-1].inodes.uts != .namespaces.uts.ino'
}

@test "a process that is moved counts for its new container, and both are told" {
	container_start web calls 100
	container_start db calls 30
	trace_start syscall-latency --container web --container db --format json
	workload_run web
	cgroup_move_everywhere "$SANDBOX_CGROUP/db" "$(pid_of web)"
	workload_run web
	trace_stop
	expect '[.targets[] | calls("getsid")] | is([100, 100])' \
		"[.targets[].moves | map([.change, .pid])] | is([[[\"left\", $(pid_of web)]], [[\"entered\", $(pid_of web)]]])"
}

@test "when a traced pid namespace ends, one that gets its inode is not counted" {
	local inode

	container_start web calls 100
	container_start db calls 1
	inode=$(readlink "/proc/$(pid_of web)/ns/pid")
	trace_start syscall-latency --pidns "$inode" --container db --format json
	workload_run web
	runc delete --force web
	wait_until run_calls_in_namespace "$inode"
	trace_stop
	expect '.targets[0] | [.state, calls("getsid")] | is(["ended", 100])'
}

# Inodes are handed out lowest first, so this nests new namespaces until one has that inode.
run_calls_in_namespace() {
	# shellcheck disable=SC2016 # for the inner shell
	local script='[ "$(readlink /proc/self/ns/pid)" = "$1" ] && exec "$2" 1000
		[ "$3" -lt 12 ] && exec unshare --pid --fork sh -c "$0" "$0" "$1" "$2" $(($3 + 1))'

	sh -c "$script" "$script" "$1" "$ROOTFS/bin/calls" 0 >/dev/null
}

# inside MOUNTS [OPTIONS]: ctbpf with no scope, in a privileged container, beside a program that it can see.
inside() {
	local -x CAPABILITIES='"CAP_SYS_ADMIN", "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH"'
	local -x MOUNTS='{"destination": "/sys", "type": "sysfs", "source": "sysfs"}'$1

	mkdir -p "$BOXES/app"
	cp "$CTBPF" "$ROOTFS/bin/calls" "$BOXES/app"
	cat >"$BOXES/app/script" <<-'END'
		cd /run/box
		./ctbpf syscall-latency --format json $(cat scope) >out 2>err &
		until grep -q . err; do sleep 0.01; done
		GATE= ./calls 100
		until [ ! -s scope ] || [ -e done ]; do sleep 0.01; done
		kill $!
		wait
	END
	echo -n "${SCOPE-}" >"$BOXES/app/scope"
	debian_start "${@:2}" app sh /run/box/script
	if [[ ${SCOPE-} ]]; then
		wait_until test -s "$BOXES/app/err"
		workload_run web
		touch "$BOXES/app/done"
	fi
	wait_until process_has_ended "$(pid_of app)"
	cp "$BOXES/app/out" "$OUT"
	cp "$BOXES/app/err" "$ERR"
	runc delete app
	rm -r "$BOXES/app"
}

@test "in a container with no scope it traces that container, whichever namespaces it shares" {
	local cgroups=', {"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup"}' options

	for options in '' --host-pids --host-cgroups '--host-pids --host-cgroups'; do
		# shellcheck disable=SC2086 # several options
		inside "$cgroups" $options
		expect 'target | [.name, calls("getsid"), calls("getpriority"), calls("bpf")] | is(["this container", 100, 0, 0])'
	done
}

@test "from a container with the host's pids it traces another, in either cgroup namespace" {
	local mounts options

	mounts=", $(runc_bind_mount /sys/fs/cgroup:/sys/fs/cgroup), $(runc_bind_mount /run/runc:/run/runc)"
	container_start web calls 30
	for options in --host-pids '--host-pids --host-cgroups'; do
		# shellcheck disable=SC2086 # several options
		SCOPE='-c web' inside "$mounts" $options
		expect 'target | [.name, calls("getsid")] | is(["web", 30])' "target.cgroup | is(\"$SANDBOX_CGROUP/web\")"
	done
}

@test "a container that cannot be told apart from the host is refused" {
	inside '' --host-pids --host-cgroups
	assert_matches "$ERR" 'cannot be told apart'
	refute_matches "$ERR" '^Tracing'
}
