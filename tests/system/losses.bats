#!/usr/bin/env bats
# What does not fit is counted: shown + lost = taken.

load lib/harness
load lib/recording

# unattended COMMAND...: nothing drains the ring meanwhile.
unattended() {
	kill -STOP "$TRACER"
	wait_until process_is "$TRACER" T
	"$@"
	kill -CONT "$TRACER"
}

# The names of the calls that `variety` makes, as --syscall takes them.
variety_calls() {
	"$ROOTFS/bin/variety" 0 | jq --raw-output '.names | join(",")'
}

@test "with a tiny ring, samples shown and lost add up to those taken" {
	container_start web cpu-split 800
	trace_start profile --container web -F 999 --ring-size 4K --format json
	unattended workload_run web
	trace_stop
	expect '.lost.ring_full | at_least(100)' \
		'target.samples | at_least(1)' \
		'target.samples + lost == .taken' \
		'.taken | samples_of(report; 999; 15)'
}

@test "text says that samples were lost, and what would mend it" {
	container_start web cpu-split 400
	trace_start profile --container web -F 999 --ring-size 4K
	unattended workload_run web
	trace_stop
	assert_matches "$OUT" '[1-9][0-9]+.* lost|lost.* [1-9][0-9]+' --ignore-case
	assert_matches "$OUT" '--ring-size'
}

@test "a tiny ring loses no histogram" {
	container_start web variety 100
	container_start db variety 100
	trace_start syscall-latency --container web --container db --ring-size 4K --format json
	unattended workload_run web db
	trace_stop
	expect 'target("web", "db") | calls(report.names[]) | is(100)' '.lost | is({})'
}

@test "with a full map, calls shown and lost add up to those made" {
	local size

	container_start web variety 100
	for size in 1 20; do
		trace_round web syscall-latency --container web --syscall "$(variety_calls)" \
			--map-size "$size" --format json
		expect '.lost.map_full | at_least(1)' \
			'sum(target.syscalls[].count) | at_least(1)' \
			'sum(target.syscalls[].count) + lost | is(report.calls)'
	done
}

@test "the sums find room again after a burst of threads has filled them" {
	container_start web storm burst 30000
	record_start --container web --with syscall-latency --map-size 2000 --no-store
	workload_run web
	# What a thread leaves is sent, then retired, then removed.
	wait_until has_recorded_ms $(($(recorded_ms) + 4000))
	workload_run web
	trace_stop
	report
	expect '.lost.map_full | at_least(1000)' 'target | calls("getppid") | is(1000)'
}

@test "a target whose calls were all lost says so" {
	container_start web calls 1000
	container_start db calls 1000
	trace_start syscall-latency --container web --container db --syscall getsid --map-size 1 \
		--format json
	workload_run web db
	trace_stop
	expect 'target("db") | [.syscalls, .empty] | is([[], "lost"])' \
		'(target("web") | calls("getsid")) + lost | is(2000)'
}

# Linux 7.2 and later then skip probes, unless they never preempt.
# bats test_tags=full-core
@test "without tracefs, calls that are missing are counted, and doctor says what to mount" {
	container_start web calls 50000 2
	pin web
	trace_through unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/tracing && exec "$@"' sh
	trace_round web syscall-latency --container web --format json
	# A skipped run may be a bystander's, and one call has two runs. No call is made up.
	expect '(target | calls("getsid")) + lost | at_least(150000)' 'target | calls("getsid") | between(1; 150000)' \
		'.lost | keys - ["probe_skipped"] | is([])' 'lost == 0 or (target | calls("getsid")) < 150000 or lost < 1500'
	if ! jq --exit-status '.lost == {}' "$OUT"; then
		trace doctor --format json
		expect 'check("kernel") | .status == "warning" and (.advice | test("tracefs"))'
	fi
}
