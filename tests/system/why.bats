#!/usr/bin/env bats
# Each cause is planted in a real container, and must be the first finding.

load lib/harness
load lib/disks
load lib/recording

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

# trouble [OPTIONS] KIND
trouble() {
	container_start "${@:1:$#-1}" web trouble "${*: -1}" "${FILE:-/tmp/file}"
	[[ $1 == --cgroup ]] || favour web
	workload_run web
}

# why_is CAUSE [CLAIM...]: also checks that the parts add up to the threads' lifetimes.
why_is() {
	trace why --container "${NAME:-web}" -d 1 --format json
	expect "target.findings[0].cause | is(\"$1\")" loses_nothing \
		'sum(target.time_ns[]) / (target.threads * .duration_ns) | near(1; 2)' "${@:2}"
}

@test "CPU-bound" {
	trouble cpu
	why_is cpu 'target.findings[0] | (.summary | test("spin")) and (.stack | passes("compute"))' \
		'target.findings[0].next | is("ctbpf profile -c web")'
}

# bats test_tags=full-core
@test "its own quota, beside 200 idle threads" {
	trouble pool
	limit_cpu web 30
	why_is throttled 'target.threads | is(202)' 'target.findings[0].limit | [.own, .cpus] | is([true, 0.3])' \
		'target.findings[0].limit.hits | at_least(3)' 'target.time_ns.lock | is(0)'
}

@test "a parent's quota" {
	trouble --cgroup shop/web cpu
	favour shop
	limit_cpu shop 20
	why_is throttled "target.findings[0].limit | [.own, .cgroup] | is([false, \"$SANDBOX_CGROUP/shop\"])"
}

@test "a noisy neighbour" {
	trouble cpu
	pin web
	hog_start batch
	why_is neighbour 'target.findings[0].neighbour | is("batch")' \
		'target.time_ns.runqueue / .duration_ns | at_least(0.4)'
}

@test "throttled beside a neighbour" {
	trouble cpu
	pin web
	hog_start batch
	limit_cpu web 10
	why_is throttled 'target.time_ns.runqueue | at_least(20e6)'
}

@test "a slow disk under fsync" {
	volume_create
	FILE=/tmp/volume/journal trouble --bind "$VOLUME:/tmp/volume" fsync
	cgroup_limit_writes "$SANDBOX_CGROUP/web" 50
	why_is disk 'target.findings[0] | .device == env.DISK_NAME and (.stack | passes("commit"))' \
		'target.findings[0].summary | test("I/O limit")'
}

# bats test_tags=arch
@test "a contended mutex" {
	trouble mutex
	why_is lock 'target.findings[0].stack | passes("update_stock")' \
		'target.time_ns.lock / .duration_ns | between(2; 3.05)'
}

@test "a deadlock, with the stack of each thread" {
	trouble deadlock
	wait_until threads_all_sleep
	why_is lock 'target.findings[0].stuck_threads | is(2)' \
		'target.stuck | [any(passes("place_order")), any(passes("restock")), length] | is([true, true, 2])'
	trace why --container web -d 0.2
	assert_matches "$OUT" '^1\. .*2 threads were stuck .*deadlock'
	assert_matches "$OUT" '^   In trouble: .* < lock_both < place_order'
	assert_matches "$OUT" '^   In trouble: .* < lock_both < restock'
	assert_matches "$OUT" '^   Next: ctbpf offcpu -c web$'
}

threads_all_sleep() {
	! grep -qv ') S ' "/proc/$(pid_of web)/task/"*/stat
}

@test "a stuck thread is found beside one with the same stack that moves on" {
	trouble one-stuck
	let_time_pass 0.1
	why_is lock 'target.findings[0].stuck_threads | is(1)' \
		'target.stuck | map([.threads, passes("take_ticket")]) | is([[1, true]])'

	record_start --container web --with why --no-store -i 0.2 -d 1
	trace_wait
	report
	expect 'target.findings[0].stuck_threads | is(1)'
	report --from 0.4 --to 0.8
	expect 'target.findings[0].stuck_threads | is(1)'
}

@test "a function of the program that is named like a lock is none" {
	trouble lookalike
	wait_until threads_all_sleep
	why_is idle 'target.stuck | is([])'
}

# bats test_tags=full-core
@test "threads that hung on a kernel mutex and a semaphore before the trace wait for locks" {
	CAPABILITIES='"CAP_SYS_PTRACE"' trouble kernel-locks
	wait_until threads_in_state_d 2
	trace why --container web -d 0.5 --format json
	expect 'target.findings[0] | [.cause, .stuck_threads] | is(["lock", 2])' \
		'target.stuck | map(select(.cause == "lock")) | [any(passes("seek_file")), any(passes("change_mode"))] | is([true, true])'
}

@test "the owner of a kernel mutex is named" {
	printf '%s\n' 6.17 "$(uname -r)" | sort --version-sort --check=quiet || skip 'needs Linux 6.17'
	CAPABILITIES='"CAP_SYS_PTRACE"' trouble kernel-locks
	wait_until threads_in_state_d 2
	trace why --container web -d 0.5 --format json
	expect 'target.findings[0] | [(.stack | passes("seek_file")), (.holders[0].waits_in | passes("write_page"))] | is([true, true])'
}

threads_in_state_d() {
	(($(cat "/proc/$(pid_of web)/task/"*/stat | grep -c ') D ') >= $1))
}

@test "the stack that is shown ends in the top function" {
	trouble scatter
	trace why --container web -d 3 --format json
	# shellcheck disable=SC2016 # for jq
	expect 'target.findings[0] | (.summary | capture("top function is (?<name>\\w+)").name) as $top | .stack.frames[-1].name | is($top)'
}

@test "code with no symbols is not called one function" {
	mkdir -p "$BOXES/web"
	strip -o "$BOXES/web/app" "$ROOTFS/bin/trouble"
	container_start web /run/box/app cpu
	favour web
	workload_run web
	why_is cpu 'target.findings[0].summary | test("top function is not known: .* functions of app ")'
}

# bats test_tags=core,v1
@test "a pause is named, with its length" {
	local paused_ns

	container_start web trouble client
	workload_run web
	trace_start why --container web --format json
	let_time_pass 0.3
	runc pause web
	paused_ns=$(date +%s%N)
	let_time_pass 1.5
	paused_ns=$(($(date +%s%N) - paused_ns))
	runc resume web
	let_time_pass 0.3
	trace_stop
	expect 'target.findings[0].cause | is("frozen")' 'target.findings[0].summary | test("frozen for [0-9.]+ s of")' \
		"target.frozen_ns | between($paused_ns - 0.25e9; 1e10)" '.duration_ns - target.frozen_ns | at_least(0.35e9)' \
		'target.stuck | is([])'
}

@test "a container that was paused before the trace is frozen, not stuck" {
	trouble mutex
	runc pause web
	defer runc resume web
	trace why --container web -d 0.5 --format json
	expect 'target.findings | map(.cause) | is(["frozen"])' 'target.findings[0].summary | test("still is")' \
		'target.frozen_ns / .duration_ns | near(1; 2)'
}

@test "a process that a signal has stopped is named" {
	trouble cpu
	kill -STOP "$(pid_of web)"
	wait_until process_is "$(pid_of web)" T
	why_is frozen 'target.findings[0].summary | test("SIGSTOP")'
}

@test "a file lock" {
	trouble flock
	why_is lock 'target.findings[0].stack | passes("lock_file")'
}

@test "a slow server in the same container is itself the cause" {
	trouble client
	why_is stalled 'target.findings[0] | (.stack | passes("serve_slowly")) and (.summary | test("in serve_slowly"))' \
		'target.time_ns | .network, .stalled | between(0.7e9; 1.05e9)'
}

@test "a tight memory limit" {
	volume_create
	disk_will_be_busy
	container_start --bind "$VOLUME:/tmp/volume" web trouble memory /tmp/volume/cache
	limit_memory web 16M
	workload_run web
	why_is memory 'target.findings[0].limit | [.own, .bytes] | is([true, 16777216])'
}

@test "a pool and a server that wait for work are idle" {
	container_start web trouble idle
	workload_run web
	wait_until threads_all_sleep
	why_is idle 'target.findings | length | is(1)' 'target.stuck | is([])' 'target.unclear_ns | is(0)'
	trace why --container web -d 0.1
	assert_matches "$OUT" '^Nothing stands out'
}

@test "several containers are ranked" {
	container_start calm trouble idle
	trouble mutex
	workload_run calm
	trace why --container calm --container web -d 0.5 --format json
	expect '[.targets[] | [.name, .findings[0].cause]] | is([["web", "lock"], ["calm", "idle"]])'
}

@test "redis under load with a quota" {
	need_command redis-server redis-benchmark
	debian_start app redis-server --port 0 --unixsocket /run/box/redis --save ''
	wait_until test -S "$BOXES/app/redis"
	favour debian
	limit_cpu debian/app 15
	cgroup_exec "$SANDBOX_CGROUP/load" redis-benchmark -q -s "$BOXES/app/redis" -l -P 16 -t set,get >/dev/null 3>&- &
	NAME=app why_is throttled
}

# idle_server COMMAND...: it creates /run/box/up when it listens.
idle_server() {
	debian_start app "$@"
	favour debian
	wait_until test -e "$BOXES/app/up"
	# A runtime goes on compiling for a moment.
	let_time_pass 1
	trace why --container app -d 1 --format json
	expect 'target.findings | map(.cause) | is(["idle"])' 'target.time_ns.lock | between(0; 20e6)'
}

@test "an idle JVM server raises no finding, and says what it cannot tell" {
	need java test -x /usr/bin/java
	idle_server java -cp /work Server
	expect 'target.caveat | test("look the same")' \
		'target.stuck | any(.cause == "unclear" and passes("Parker::park"))'
}

@test "an idle Go server raises no finding" {
	idle_server /work/server-go
}

@test "an idle Node.js server raises no finding" {
	idle_server env PATH=/usr/bin:/usr/local/bin node -e \
		"require('http').createServer().listen(0, '127.0.0.1', () => require('fs').writeFileSync('/run/box/up', ''))"
}
