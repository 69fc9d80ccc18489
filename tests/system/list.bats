#!/usr/bin/env bats
# The command `list`, and what makes a cgroup a container's own.

load lib/harness
load lib/listing

@test "list gives a container's pid, cgroup and every namespace" {
	local kind pid

	container_start web calls
	pid=$(pid_of web)
	list
	expect_listed web
	expect '[.schema, .command, .trouble] | is([1, "list", null])' \
		"target(\"web\") | [.id, .runtime, .pid, .pod, .image, .labels, .state] |
			is([\"web\", \"runc\", $pid, null, null, {}, \"running\"])" \
		"target(\"web\") | [.cgroup, .cgroup_id] |
			is([\"$SANDBOX_CGROUP/web\", $(stat --format %i "$CGROUP_MOUNT$SANDBOX_CGROUP/web")])"
	for kind in pid cgroup mnt net ipc uts user; do
		expect "target(\"web\").namespaces.$kind |
			is($(stat -L --format '{dev: %d, ino: %i}' "/proc/$pid/ns/$kind"))"
	done

	list_text
	assert_matches "$OUT" "^web +web +runc +$pid +$SANDBOX_CGROUP/web\$"
	assert_matches "$OUT" "on device $(stat -L --format %d "/proc/$pid/ns/pid"):"
	assert_matches "$OUT" "^web +web +$(stat -L --printf '%i +' "/proc/$pid/ns/"{pid,cgroup,mnt})"
}

@test "list shows a paused container as frozen, and leaves out one that has ended" {
	container_start web calls
	container_start db calls
	runc pause web
	defer runc resume web
	workload_quit db
	list
	expect_listed web
	expect 'target("web").state | is("frozen")'
}

@test "an empty list says why" {
	container_start web calls
	workload_quit web
	trace_without /run/runc/twin
	list
	expect '[.targets, .empty] | is([[], "stopped"])'

	trace_without /run/runc /run/containers /run/containerd /run/docker /var/lib
	list_text
	assert_matches "$OUT" '^No container is known'

	trace_as_nobody
	list
	expect '[.targets, .empty] | is([[], "unreadable"])'
	assert_matches "$ERR" 'may be missing: cannot read /run/runc.*sudo'
}

@test "hostile names stay text" {
	local state=/run/runc/$'a\e[2J\n\xff'

	container_start web calls
	mv /run/runc/web "$state"
	jq '.config.labels += ["k\u001b=v\"\n=x"]' "$state/state.json" >"$state/new"
	mv "$state/new" "$state/state.json"
	list_text
	refute_matches "$OUT" $'\e|\xff'
	assert_matches "$OUT" '^a\\x1b\[2J\\(n|x0a)\\xff ' --ignore-case
	list
	expect 'target("a\u001b[2J\n\\xff").labels | is({"k\u001b": "v\"\n=x"})'
}

@test "a state file whose pid now belongs to another process names nothing" {
	container_start web calls
	jq '.init_process_start -= 1' /run/runc/web/state.json >/run/runc/web/new
	mv /run/runc/web/new /run/runc/web/state.json
	list
	expect_listed
}

@test "in a pid namespace of its own, list names nothing and says what to change" {
	container_start web calls
	trace_through unshare --pid --fork --mount-proc
	list
	expect '[.targets, .empty] | is([[], "unreadable"])' '.trouble | test("--pid=host")'
}

@test "a cgroup that holds a second container is neither's" {
	container_start --cgroup shared web calls
	container_start --cgroup shared db calls
	list
	expect '[target("web", "db").cgroup] | is([null, null])'

	# Not even when the second has moved down, and looks nested.
	cgroup_move "$SANDBOX_CGROUP/shared/init.scope" "$(pid_of db)"
	list
	expect '[target("web", "db").cgroup] | is([null, null])'
}

@test "a container nested in another's cgroup takes nothing from it" {
	container_start web calls
	container_start --cgroup web/inner db calls
	list
	expect "[target(\"web\", \"db\").cgroup] | is([\"$SANDBOX_CGROUP/web\", \"$SANDBOX_CGROUP/web/inner\"])"
}

@test "with a stranger in its v2 cgroup, a container is traced by a v1 cgroup" {
	need 'hybrid cgroups' test -d /sys/fs/cgroup/unified -a -d /sys/fs/cgroup/pids
	container_start web calls 1000
	process_start stranger calls 200
	cgroup_move "$SANDBOX_CGROUP/web" "$(pid_of stranger)"
	trace_start syscall-latency --container web --format json
	workload_run web stranger
	trace_stop
	expect 'target | calls("getsid") | is(1000)'
}
