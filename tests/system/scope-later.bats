#!/usr/bin/env bats
# Containers that start, restart and vanish during the trace.

load lib/harness

# run_briefly [OPTIONS] NAME COUNT: it makes COUNT calls at once, lives 100 ms, and is deleted.
run_briefly() {
	local name=${*: -2:1}

	container_start --no-gate "${@:1:$#-1}" sh -c "GATE= calls ${*: -1}; sleep 0.1"
	wait_until process_has_ended "$(pid_of "$name")"
	runc delete "$name"
	rm -r "${BOXES:?}/$name"
}

@test "ten containers started one after another are each named, with exact counts" {
	local i

	watch_start syscall-latency --all --format json
	for i in {1..10}; do
		run_briefly "job-$i" $((i * 100))
	done
	trace_stop
	expect '[.targets[] | [.name, .runtime, .state, calls("getsid")]]
		| is([range(1; 11) | ["job-\(.)", "runc", "ended", . * 100]])' \
		'.lost | is({})' '[.targets[].advice[]] | is([])'
}

# bats test_tags=core,v1
@test "--wait counts a container from its first call, and a restart stays one target" {
	container_start other calls 77
	watch_start syscall-latency --container web --wait --format json
	container_start web calls 100
	workload_run web other
	wait_until runc delete --force web
	rm -r "$BOXES/web"
	container_start web calls 30
	workload_run web
	trace_stop
	expect 'target | [.name, .restarts, .state, calls("getsid")] | is(["web", 1, "running", 130])' \
		'target | calls("pivot_root") | is(2)' \
		"target.cgroup | is(\"$SANDBOX_CGROUP/web\")"
}

@test "a later container is profiled whole, and others' samples are not counted as taken" {
	watch_start profile --container web --wait -F 499 --format json
	process_start service cpu-split 300
	container_start web cpu-split 600
	workload_run service web
	trace_stop
	expect 'target.samples | samples_of(report; 499; 20)' '.taken == target.samples' \
		'target | share(passes("heavy")) | between(0.6; 0.85)'
}

@test "--all has running containers too, and no service" {
	container_start web calls 100
	watch_start syscall-latency --all --format json
	process_start service calls 5
	container_start db calls 200
	workload_run web db service
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["web", 100], ["db", 200]])'
}

@test "--all outlasts its containers, and with -i shows each until its end" {
	watch_start syscall-latency --all -i 100ms --format json
	run_briefly job 100
	wait_until grep -q '"ended"' "$OUT"
	trace_await_lines 2
	trace_stop
	expect_lines 'sum(.[].targets[] | calls("getsid")) | is(100)' '.[-1].targets | is([])'
}

# run_nameless CGROUP: 100 calls in a mount namespace of their own, which no runtime knows of.
run_nameless() {
	local pid

	sh -c 'kill -STOP $$; exec "$@"' - unshare --mount "$ROOTFS/bin/calls" 100 &
	pid=$!
	wait_until process_is $pid T
	cgroup_move_everywhere "$SANDBOX_CGROUP/$1" $pid
	kill -CONT $pid
	wait $pid
}

@test "a cgroup that vanished or emptied before it could be named is shown by its path" {
	watch_start syscall-latency --all --format json
	run_nameless emptied
	run_nameless nameless
	cgroup_destroy "$SANDBOX_CGROUP/nameless"
	trace_stop
	expect "names | is([\"$SANDBOX_CGROUP/emptied\", \"$SANDBOX_CGROUP/nameless\"])" \
		'.targets[] | [.runtime, calls("getsid")] | is([null, 100])'
}

@test "a child cgroup named like another container's does not become it" {
	container_start db calls 7
	watch_start syscall-latency --all --format json
	container_start web calls 100
	cgroup_move_everywhere "$SANDBOX_CGROUP/web/db" "$(pid_of web)"
	workload_run web db
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["db", 7], ["web", 100]])'
}

# On cgroup v2 runc makes the inner one threaded.
# bats test_tags=full-core
@test "a container nested in another is a target of its own, unless it is not selected" {
	container_start outer calls 100
	watch_start syscall-latency --all --format json
	container_start --cgroup outer/inner inner calls 30
	workload_run outer inner
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["outer", 100], ["inner", 30]])'

	trace_start syscall-latency --container outer --format json
	workload_run outer inner
	trace_stop
	expect 'target | calls("getsid") | is(130)'
}

@test "two containers that share a v2 cgroup but differ on v1 stay apart" {
	need_hybrid_cgroups
	watch_start syscall-latency --all --format json
	container_start web calls 100
	container_start db calls 30
	cgroup_move "$SANDBOX_CGROUP/web" "$(pid_of db)"
	workload_run web db
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["web", 100], ["db", 30]])'

	trace_start syscall-latency --container web --container db --format json
	workload_run web db
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["web", 100], ["db", 30]])'
}

@test "--wait follows a cgroup that is made later, and made again" {
	local name

	watch_start syscall-latency --cgroup "$SANDBOX_CGROUP/late" --wait --format json
	for name in first second; do
		run_briefly --cgroup late "$name" 100
	done
	trace_stop
	expect 'target | [.restarts, calls("getsid")] | is([1, 200])'
}

@test "past --max-targets containers are left out, and counted" {
	local name

	watch_start syscall-latency --all --max-targets 2 --format json
	for name in a b c d; do
		container_start "$name" calls 100
	done
	workload_run a b c d
	trace_stop
	expect '[.targets[] | calls("getsid")] | is([100, 100])' '.lost | is({too_many_targets: 2})'
}

@test "descriptors and map entries do not grow as containers come and go" {
	local before i

	watch_start syscall-latency --all -i 50ms --format json
	before=$(tracer_holdings)
	for i in {1..5}; do
		run_briefly "job-$i" 10
	done
	wait_until holdings_are "$before"
	trace_stop
}

tracer_holdings() {
	local id

	find "/proc/$TRACER/fd" -lname '*cgroup*' -o -lname '*pidfd*' | wc -l
	{ cat "/proc/$TRACER/fdinfo/"* 2>/dev/null || true; } |
		awk '$1 == "map_type:" { type = $2 } $1 == "map_id:" && type == 1 { print $2 }' |
		while read -r id; do
			bpftool --json map dump id "$id" | jq length
		done
}

holdings_are() {
	[[ $(tracer_holdings) == "$1" ]]
}

# bats test_tags=core,guest-only
@test "--host has each container, and the rest as host" {
	container_start web calls 100
	process_start service calls 30
	trace_start syscall-latency --host --exclude twin --format json
	container_start db calls 7
	workload_run web service db
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["host", 30], ["web", 100], ["db", 7]])'
}
