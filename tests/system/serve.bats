#!/usr/bin/env bats
# A container traces itself through `ctbpf serve`.

load lib/harness
load lib/serve

# bats test_tags=full-core
@test "inside, with no capability, it counts its own calls exactly, under its own pids" {
	serve_start
	tenant_start web calls 1000 2
	container_start db calls 77
	trace_inside web
	trace_start syscall-latency --by thread --format json
	workload_run db web
	trace_stop
	assert_matches "$ERR" '^Tracing web\.'
	expect '.lost | is({})' '[.targets[] | [.container, .pid, calls("getsid")]] | is([range(3) | ["web", 1, 1000]])' \
		'[.targets[].tid] | .[0] == 1 and max < 100' '.targets[].cgroup | is("/")'
	assert_matches "$SERVER_LOG" 'uid 1000 in web \(web, runc\): asks for syscall-latency --by thread$'
	assert_matches "$SERVER_LOG" 'in web .*: tracing web$'
	wait_until server_is_idle
}

@test "inside, a profile has the stacks that the host sees, the kernel's included" {
	local inside=$BATS_TEST_TMPDIR/inside.json asker

	serve_start
	tenant_start web calls 400000
	runc exec --user 1000 web /client/ctbpf profile -F 999 --format json >"$inside" 2>"$inside.log" 3>&- &
	asker=$!
	wait_until grep -q '^Tracing' "$inside.log"
	trace_round web profile -c web -F 999 --comm calls --format json
	kill -INT "$asker"
	wait "$asker"
	REPORT=$inside expect 'def top: [target.stacks[] | select(passes("do_syscall_64")) | user_names] | unique;
		(top - (report | top) | length) < (top | length)' \
		'report | target | share(.complete and passes("main")) | at_least(0.95)' \
		'(report | target | keys) == (target | keys)'
}

@test "every other command works inside" {
	serve_start
	tenant_start web naps 3
	trace_inside web
	trace_round web offcpu --format json
	expect 'target | [samples(passes("long_nap") and passes("do_nanosleep")), samples(passes("never_wakes"))] | is([3, 1])'
	trace_round web runq-latency --format json
	expect 'target.wait.count | at_least(6)'
	trace_round web stat -e cs --format json
	expect 'target.counters["context-switches"] | at_least(6)'
	trace why -d 0.2 --format json
	expect 'target | [.threads, .findings[0].cause] | is([2, "idle"])'
	trace block-latency -d 0.3 -i 100ms --format json
	expect_lines 'length | at_least(2)' '.[] | target.name | is("web")'
	trace list --format json
	expect 'target | [.name, .pid, .cgroup] | is(["web", 1, "/"])'
}

@test "a recording is made inside, and reported there with lines" {
	serve_start
	tenant_start web calls
	install "$BUILD/names/gcc-5" "$BOXES/web/app"
	trace_inside web 0
	trace record -o /tmp/app.rec --with profile,syscall-latency -F 999 -- /run/box/app 100
	trace report /tmp/app.rec --lines --format json
	expect 'target | share(has_chain(["main", "outer", "middle", "inner"])) | at_least(0.5)'
	trace report /tmp/app.rec --view syscall-latency --by process --format json
	expect 'target | [.comm, .pid == .container_pid] | is(["app", true])'
}

@test "a tenant can narrow its scope, in its own terms" {
	serve_start
	MOUNTS='{"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup", "options": ["ro"]}' \
		tenant_start web calls 100
	trace_inside web 0
	trace syscall-latency --format json -- calls 30
	expect 'target | [.name, calls("getsid")] | is(["calls", 30])'
	trace_start syscall-latency --pid 1 --format json
	container_exec web calls 5
	workload_run web
	trace_stop
	assert_matches "$ERR" '^Tracing calls \(pid 1\)'
	expect 'target | [.id, calls("getsid")] | is(["1", 100])'
	trace_round web syscall-latency --cgroup / --format json
	expect 'target | [.name, calls("getsid")] | is(["/", 100])'
	# The twin is in that network namespace too.
	trace_round web syscall-latency --ns /proc/1/ns/net --format json
	expect 'target | calls("getsid") | is(100)'
	trace_round web syscall-latency -c web --syscall getsid --format json
	expect 'target | call_names | is(["getsid"])'
}

@test "a tenant's list or pattern selects only itself, and a wider reach gets every item" {
	local refusal

	serve_start '[container monitor]' 'all = host'
	tenant_start web-1 calls 100
	tenant_start monitor calls
	container_start web-2 calls 30
	trace_inside web-1
	trace_start syscall-latency -c 'web-*' --format json
	workload_run web-1 web-2
	trace_stop
	expect 'target | [.name, calls("getsid")] | is(["web-1", 100])'
	trace_fails 1 "no such container is this container's" syscall-latency -c web-1,web-2
	refusal=$(<"$ERR")
	trace_fails 1 'no such container' syscall-latency -c web-1,absent
	assert_equal "$(<"$ERR")" "$refusal"
	trace_fails 1 '64 selectors' syscall-latency -c "$(printf 'web-1,%.0s' {1..65})"

	trace_inside monitor
	trace_start syscall-latency -c web-1,web-2 --format json
	workload_run web-1 web-2
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["web-1", 100], ["web-2", 30]])'
}

@test "the static client runs in an image that has nothing else" {
	local root=$BATS_TEST_TMPDIR/bare

	serve_start
	install -D "$ROOTFS/bin/calls" "$root/bin/calls"
	tenant_start --rootfs "$root" web calls 100
	trace_inside web
	trace_round web syscall-latency --format json
	expect 'target | calls("getsid") | is(100)'
}

# engine_traces_itself ENGINE NAME [OPTIONS]: with the engine's default seccomp profile.
engine_traces_itself() {
	ENGINE_OPTIONS="--cap-drop all -v ${SOCKET%/*}:${SOCKET%/*}:ro -v $CLIENT:/ctbpf:ro --label tier=$2 ${*:3}" \
		engine_start "$1" "$2" calls 100000
	grep -q $'^Seccomp:\t2' "/proc/$(pid_of "$2")/status"
	# shellcheck disable=SC2016 # for the container's shell
	"$1" exec --user 1234 --env GATE= "$2" sh -c \
		'/ctbpf profile -F 999 --format json -- calls 100000 && /ctbpf list --format json &&
		/ctbpf syscall-latency --by process --format json -- sh -c "echo \$\$ >&2; exec calls 70"' >"$OUT" 2>"$ERR"
	expect_lines '.[0] | target | samples(passes("main") and passes("do_syscall_64")) | at_least(1)' \
		".[1] | target | [.name, .runtime, .labels.tier] | is([\"$2\", \"$1\", \"$2\"])" \
		".[2] | target | [.pid, calls(\"getsid\")] | is([$(grep -E '^[0-9]+$' "$ERR"), 70])"
}

@test "podman: a container traces itself, also one with the host's pids" {
	serve_start
	engine_traces_itself podman web
	engine_traces_itself podman shared --pid host
}

@test "Docker: a container traces itself, also one with the host's pids" {
	serve_start
	dockerd_start
	engine_traces_itself docker web
	engine_traces_itself docker shared --pid host
}

@test "with no server, or one that ends, the client says so and traces nothing else" {
	trace_fails 1 'cannot connect to /run/absent.sock' profile --socket /run/absent.sock -c twin
	CTBPF_SOCKET=/run/absent.sock trace_fails 1 'cannot connect' list
	serve_start
	trace_fails 1 'listening on .* already' serve
	tenant_start web calls 100
	trace_inside web
	trace_fails 2 'does not read your --debug-dir' profile --debug-dir /tmp
	trace_start syscall-latency --format json
	workload_run web
	kill -TERM "$SERVER"
	trace_wait 1
	assert_matches "$ERR" 'the server has ended the trace'
	expect 'target | calls("getsid") | is(100)'
	wait_until process_has_ended "$SERVER"

	serve_start
	trace_start syscall-latency
	kill -KILL "$SERVER"
	trace_wait 1
	assert_matches "$ERR" 'has closed the connection'
	wait_until cgroup_is_empty "$SANDBOX_CGROUP/server"
	serve_start
	trace list
}
