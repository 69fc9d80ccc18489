#!/usr/bin/env bats
# offcpu on a program with no frame pointers whose sleeps are known.

load lib/harness
load lib/recording

# bats test_tags=core
@test "sleeps of 30 and 10 ms come out 3:1 and add up, and a thread that never wakes counts" {
	container_start web naps 20
	trace_round web offcpu --container web --format json
	# A busy machine lengthens the sleeps, so the upper bounds are the workload's own clock.
	expect 'target | blocked(passes("long_nap")) | between(0.95 * 600e6; report.long_ns)' \
		'target | blocked(passes("short_nap")) | between(0.95 * 200e6; report.short_ns)' \
		'target | samples(has_chain(["main", "long_nap"]) and .complete and passes("do_nanosleep")) | is(20)' \
		'(target | blocked(passes("never_wakes") and .complete and .still_waiting == 1)) / .duration_ns | near(1; 5)' \
		'.lost | is({})' \
		'[target.stacks[].frames[].name | values | select(test("bpf|traceiter"))] | is([])'
}

blocks_of() {
	awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$(pid_of "$1")/status"
}

# Linux 6.1 withholds a task's storage from an interrupt that comes while another's is looked up.
# bats test_tags=full-core
@test "wake-ups that interrupt another probe are all counted" {
	local probes blocks

	container_start web sleeper 1 500
	container_start busy calls 2000000000
	pin web busy
	workload_release busy
	for probes in offcpu offcpu,runq-latency; do
		record_start --container web --container busy --with "syscall-latency,$probes" --no-store
		blocks=$(blocks_of web)
		workload_run web
		wait_until process_is "$(pid_of web)" S
		blocks=$(($(blocks_of web) - blocks))
		trace_stop
		report --view offcpu --container web
		expect "target | sum(.stacks[] | .count - .still_waiting) | is($blocks)" '.lost.no_thread_state | is(null)'
	done
	TWIN_MAY_SHOW=yes report --view runq-latency --container web
	expect "target.wait.count | at_least($blocks)"
}

@test "a wait that began before the trace counts only for its part of it" {
	container_start web naps 1
	let_time_pass 1
	trace offcpu --container web -d 0.3 --format json
	expect 'target.total_ns / .duration_ns | near(2; 5)' \
		'(target | blocked(has_chain(["main", "gate_wait"]) and .complete)) / .duration_ns | near(1; 5)'
}

@test "with -i each interval has its own part of a long wait" {
	container_start web naps 1
	trace offcpu --container web -d 1.2 -i 0.4 --format json
	expect_lines '.[] | select(.duration_ns > 2e8) | (target | blocked(passes("never_wakes"))) / .duration_ns | near(1; 10)'
}

@test "--min leaves out shorter waits, and --state those of the other kind" {
	container_start web naps 5
	trace_round web offcpu --container web --min 25ms --format json
	expect 'target | samples(passes("long_nap")) | is(5)' \
		'target | blocked(passes("long_nap")) | at_least(150e6)' \
		'target | samples(passes("short_nap")) | between(0; 1)'
	trace_round web offcpu --container web --state disk --format json
	expect 'target | blocked(passes("long_nap") or passes("never_wakes")) | is(0)'
}

@test "--state disk has waits for the disk" {
	local file

	file=$(mktemp -p /var/tmp)
	defer rm "$file"
	trace offcpu --state disk --format json -- dd if=/dev/zero "of=$file" bs=4k count=500 oflag=direct,sync
	expect 'target.stacks[].state | is("disk")' 'target | samples(passes("vfs_write")) | at_least(200)'
}

@test "time spent waiting for a CPU is not blocked time" {
	container_start web cpu-split 300
	pin web
	favour web
	hog_start batch
	trace_round web offcpu --container web --format json
	expect 'target | blocked(passes("heavy") or passes("light")) | between(0; 10e6)'
}

@test "folded stacks count microseconds, and the other formats work" {
	container_start web naps 5
	trace_round web offcpu --container web --format folded
	assert_equal "$(awk '/long_nap/ { total += $NF } END { print (total >= 150000 && total < 200000) }' "$OUT")" 1
	trace_round web offcpu --container web
	assert_matches "$OUT" '% +[0-9.]+% +do_nanosleep_\[k\]$'
	trace_round web offcpu --container web --format svg
	assert_matches "$OUT" long_nap
}

@test "a later container is followed, by thread" {
	watch_start offcpu --all --by thread --format json
	container_start web naps 5
	workload_run web
	trace_stop
	expect '[.targets[] | select(.comm == "naps") | [samples(passes("long_nap")), samples(passes("never_wakes"))]] | is([[5, 0], [0, 1]])'
}

@test "a full map is counted" {
	container_start web naps 5
	trace_round web offcpu --container web --map-size 1 --format json
	expect '.lost.map_full | at_least(5)'
}
