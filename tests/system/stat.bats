#!/usr/bin/env bats
# ctbpf stat, against the kernel's counters for one thread and against known answers.

load lib/harness

# The workload opens counters of its own. Debian's kernels ask more for that than CAP_PERFMON.
export CAPABILITIES='"CAP_SYS_ADMIN"'

# bats test_tags=full-core
@test "stat agrees with the kernel's own counters for the thread" {
	container_start web counted 5000 1500 400 300
	trace_round web stat --container web --format json
	# The kernel's clock leaves out the switches themselves, which are slow under emulation.
	expect 'target.counters["task-clock"] | near(report["task-clock"]; 20)' \
		'target.counters["context-switches"] | near(report["context-switches"]; 2)' \
		'target.counters["cpu-migrations"] | near(report["cpu-migrations"]; 2)' \
		'target.counters["page-faults"] | between(5000; report["page-faults"] + 20)' \
		'.lost | is({})' 'target.multiplexed | is({})'
}

@test "task-clock is within 2% of the kernel's" {
	container_start web counted 0 0 0 600
	trace_round web stat --container web -e task-clock --format json
	expect 'target.counters["task-clock"] | near(report["task-clock"]; 2)'
}

@test "a program and its children are counted as perf stat counts them" {
	local counts=$BATS_TEST_TMPDIR/perf program
	program=(sh -c "for i in 1 2 3 4 5 6 7 8; do $ROOTFS/bin/counted 500; done")

	need_command perf
	perf stat -x , -e page-faults -o "$counts" -- "${program[@]}" >/dev/null
	trace stat -e faults --format json -- "${program[@]}"
	expect "target.counters[\"page-faults\"] | near($(awk -F , '/page-faults/ { print $1 }' "$counts"); 2)"
}

@test "later containers are counted apart, and intervals add up" {
	local started

	watch_start stat --all -e page-faults -i 50ms --format json
	container_start web counted 20000
	container_start db counted 10000
	trace_await_lines 2
	started=$(wc -l <"$OUT")
	workload_run web db
	trace_stop
	expect_lines "sum(.[$started:][].targets[] | select(.name == \"web\").counters[]) | between(20000; 20020)" \
		"sum(.[$started:][].targets[] | select(.name == \"db\").counters[]) | between(10000; 10020)" \
		"sum(.[:$started][].targets[].counters[]) | at_least(100)"
}

@test "a task that never leaves its CPU is counted in every interval, and no more than once" {
	container_start --no-gate web sh -c 'while :; do :; done'
	trace stat --container web -e task-clock -i 100ms -d 450ms --format json
	expect_lines '.[:2][] | target.counters["task-clock"] | at_least(1)' \
		'sum(.[] | target.counters[]) / sum(.[].duration_ns) | between(0; 1.02)'
}

@test "--by process has each process under its last name, with its pids to the end" {
	container_start --no-gate web sleep 1000
	trace_start stat --container web --by process -e page-faults --format json
	container_exec web sh -c 'counted 3000; counted 6000; true'
	trace_stop
	expect '[.targets[] | select(.comm == "counted").counters[] / 1000 | floor] | sort | is([3, 6])' \
		'.targets[].pid | at_least(1)'
}

@test ":u and :k split an event, and a counter that the machine lacks is null" {
	container_start web counted 5000
	# No PMU has the last: an instruction cache is not written to.
	trace_round web stat --container web -e faults:u,faults:k,L1-icache-stores --format json
	expect 'target.counters["page-faults:u"] | between(5000; 5020)' \
		'target.counters["page-faults:k"] | between(0; 20)' \
		'target.counters | to_entries[2] | is({key: "L1-icache-stores", value: null})'
}

@test "text names each counter, compares targets, and says that one was idle" {
	container_start web counted 5000
	container_start db counted 5000
	wait_until process_waits_in "$(pid_of db)" pipe
	trace_round web stat --container web --container db
	assert_matches "$OUT" '^TARGET +TASK-CLOCK +SWITCHES +MIGRATIONS +PAGE-FAULTS$'
	assert_matches "$OUT" '^ +5,0[0-9]{2}  page-faults +[0-9,]+ a second$'
	assert_matches "$OUT" '^No counts: it was idle'
}

@test "slices that find no room in the kernel are counted as lost" {
	trace stat --by thread --map-size 1 --format json -- "$ROOTFS/bin/calls" 1 8
	expect '.lost.map_full | at_least(1)'
}

@test "an unknown event gets a suggestion" {
	trace_fails 2 "unknown event 'cylces'; did you mean cycles" stat -e cs,cylces -- true
}
