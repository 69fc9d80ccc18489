#!/usr/bin/env bats
# A user of the host traces their own through `ctbpf serve`.

load lib/harness
load lib/serve
load lib/rootless

# No process of this machine has it.
STRANGE_UID=47113

# user_start NAME UID CGROUP PROGRAM ARGS...: as process_start, as that user.
user_start() {
	box_create "$1"
	chmod -R a+rwX "$BOXES/$1"
	GATE=$BOXES/$1 cgroup_exec "$SANDBOX_CGROUP/$3" setpriv --reuid "$2" --regid "$2" --clear-groups "${@:4}" \
		&>"$BOXES/$1/log" 3>&- 4>&- &
	echo $! >"$BOXES/$1/pid"
	disown
	workload_wait_for "$1" ready
}

# bats test_tags=full-core
@test "a user's own processes, but not their setuid or setgid children, nor anybody else's" {
	local calls=$ROOTFS/bin/calls name

	install -m 4755 "$calls" "$SANDBOX/setuid"
	install -m 2755 "$calls" "$SANDBOX/setgid"
	defer rm "$SANDBOX"/set{u,g}id
	serve_start
	user_start own $STRANGE_UID delegated "$calls" 100
	user_start setuid $STRANGE_UID delegated "$SANDBOX/setuid" 1000
	user_start setgid $STRANGE_UID delegated "$SANDBOX/setgid" 2000
	user_start other $((STRANGE_UID + 1)) delegated "$calls" 4000
	user_start elsewhere $STRANGE_UID elsewhere "$calls" 10
	container_start web calls
	chown $STRANGE_UID "$CGROUP_MOUNT$SANDBOX_CGROUP/delegated"
	trace_as_user $STRANGE_UID

	trace_start syscall-latency --format json
	workload_run own setuid setgid other elsewhere
	runc exec --user $STRANGE_UID --env GATE= web calls 8000 >/dev/null
	trace_stop
	expect "target | [.name, calls(\"getsid\")] | is([\"processes of uid $STRANGE_UID\", 110])"
	trace_start syscall-latency --cgroup "$CGROUP_MOUNT$SANDBOX_CGROUP/delegated" --format json
	workload_run own setuid setgid other elsewhere
	trace_stop
	expect 'target | calls("getsid") | is(100)'
	trace syscall-latency --format json -- sh -c "$calls 7 && $SANDBOX/setuid 1000"
	expect 'target | calls("getsid") | is(7)'

	for name in setuid setgid other web; do
		trace_fails 1 'no such process is yours' profile --pid "$(pid_of "$name")"
	done
	trace_fails 1 'no such cgroup is yours' profile --cgroup "$SANDBOX_CGROUP/elsewhere"
	trace_fails 1 'none found' profile -c web
	refute_matches "$ERR" twin
	trace_fails 1 'does not allow --host' profile --host
}

@test "a user's stacks are named, but not from a debug file that only root can read" {
	local app=$SANDBOX/apps/app

	install -D "$BUILD/names/gcc-5" "$app"
	defer rm -r "${app%/*}"
	objcopy --only-keep-debug "$app" "$app.debug"
	objcopy --strip-all --add-gnu-debuglink "$app.debug" "$app"
	serve_start
	trace_as_user $STRANGE_UID
	trace profile -F 999 --format json -- "$app" 100
	expect 'target | share(has_chain(["main", "outer"])) | at_least(0.5)'
	chmod 600 "$app.debug"
	trace profile -F 999 --format json -- "$app" 100
	expect 'target | [.samples > 20, samples(passes("outer"))] | is([true, 0])'
}

@test "a user's rootless containers, from outside and inside, where no name earns more" {
	serve_start '[container admin]' 'all = host' "[uid $USER_ID]" 'stat = none'
	user_create
	rootless_podman_prepare
	rootless_start admin -v "${SOCKET%/*}:${SOCKET%/*}:ro" -v "$CLIENT:/ctbpf:ro"
	container_start web calls
	trace_as_user "$USER_ID"
	trace list --format json
	expect 'names | is(["admin"])'
	trace_round admin syscall-latency -c admin --format json
	expect 'target | calls("getsid") | is(1000)'
	trace_round admin syscall-latency --all --under "$SANDBOX_CGROUP" --format json
	expect 'target | [.name, calls("getsid")] | is(["admin", 1000])'
	trace_as_user $STRANGE_UID
	trace_fails 1 'none found' syscall-latency -c admin

	user_podman exec --env GATE= admin /ctbpf syscall-latency --format json -- /bin/calls 9 >"$OUT"
	expect 'target | calls("getsid") | is(9)'
	user_podman exec admin /ctbpf profile -c web 2>"$ERR" || true
	assert_matches "$ERR" 'profile = own'
	user_podman exec admin /ctbpf stat 2>"$ERR" || true
	assert_matches "$ERR" 'stat = none'
}

@test "a user cannot claim another's container by writing a runtime's files" {
	serve_start
	user_create
	container_start web calls
	user_claim mine "$(pid_of web)" "$CGROUP_MOUNT$SANDBOX_CGROUP/web"
	trace_as_user "$USER_ID"
	trace_fails 1 'mine' syscall-latency -c mine
	refute_matches "$ERR" web
}
