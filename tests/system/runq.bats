#!/usr/bin/env bats
# runq-latency against the kernel's own counts.

load lib/harness

prepare() {
	favour_sandbox
}

# against_schedstat NAME [OPTIONS]: traces one round, and sets `delay_ns` to the kernel's count.
against_schedstat() {
	trace_start runq-latency --container "$1" --format json "${@:2}"
	delay_ns=$(run_delay_ns "$1")
	workload_run "$1"
	wait_until process_is "$(pid_of "$1")" S
	delay_ns=$(($(run_delay_ns "$1") - delay_ns))
	trace_stop
}

# bats test_tags=full-core
@test "beside an untraced neighbour the total matches schedstat, and the neighbour is named" {
	container_start web cpu-split 600
	pin web
	favour web
	hog_start batch
	TWIN_MAY_SHOW=yes against_schedstat web
	expect "target.wait.total_ns | near($delay_ns; 5)" 'target.wait.total_ns | at_least(200e6)' \
		'target | .delayed_by | map(select(.kind == "container"))[0].name | is("batch")' \
		'target | behind("batch") | at_least(200e6)' \
		'target | sum(.delayed_by[] | select(.kind != "lost") | .total_ns) / .waiting_ns | near(1; 1)' \
		'target | behind("own threads") / .waiting_ns | between(0; 0.01)' \
		'target.throttled_ns | is(0)'
}

@test "a neighbour that finds no room in the kernel's sums is named all the same" {
	container_start web cpu-split 400
	pin web
	favour web
	hog_start batch
	TWIN_MAY_SHOW=yes trace_round web runq-latency --container web --map-size 1 --format json
	expect 'target | behind("batch") | at_least(20e6)' 'target | behind("own threads") | between(0; 5e6)'
}

@test "waits after wake-ups from outside count, and match schedstat" {
	container_start web sleeper 2 150
	pin web
	favour web
	hog_start batch
	# So that it cannot take the CPU as soon as it wakes.
	chrt --batch --pid 0 "$(pid_of web)"
	TWIN_MAY_SHOW=yes against_schedstat web
	expect "target.wait.total_ns | near($delay_ns; 5)" 'target.wait.count | at_least(150)'
}

# bats test_tags=full-core
@test "wake-ups that no probe saw are taken from the scheduler's own account" {
	container_start web sleeper 2 150
	pin web
	favour web
	hog_start batch
	chrt --batch --pid 0 "$(pid_of web)"
	trace_through env "LD_PRELOAD=$BUILD/libdeaf.so"
	TWIN_MAY_SHOW=yes against_schedstat web
	assert_matches "$ERR" '^Deaf to wake-ups'
	expect "target.wait.total_ns | near($delay_ns; 5)" 'target.wait.count | at_least(150)' '.lost | is({})'

	delay_ns=$(run_delay_ns web)
	trace_round web offcpu --container web --format json
	delay_ns=$(($(run_delay_ns web) - delay_ns))
	# What the workload measures includes the time that its calls spend on the CPU.
	expect 'target | samples(passes("timed_sleep_ns")) | is(150)' '.lost | is({})' \
		"target | blocked(passes(\"timed_sleep_ns\")) | between(0.9 * 150 * 2e6; 1.1 * (report.total_ns - $delay_ns))"
}

@test "its own threads and the host are told apart from containers" {
	container_start web cpu-split 300
	process_start service cpu-split 600000
	pin web service
	# On hybrid cgroups the service is outside the sandbox's CPU cgroup.
	set_weight . 100
	workload_release service
	TWIN_MAY_SHOW=yes trace_round web runq-latency --container web --format json
	expect 'target | behind("host") | at_least(100e6)' 'target | behind("own threads") | between(0; 20e6)'
	kill "$(pid_of service)"

	TWIN_MAY_SHOW=yes trace runq-latency --format json -- taskset -c 0 sh -c "$ROOTFS/bin/red 200 & $ROOTFS/bin/blue 200; wait"
	expect 'target | behind("own threads") | at_least(200e6)'
}

# expect_throttled CGROUP: as in the cpu.stat of the cgroup that has the limit.
expect_throttled() {
	local before_ns

	favour "$1"
	limit_cpu "$1" 25
	trace_start runq-latency --container web --format json
	before_ns=$(throttled_ns "$1")
	workload_run web
	# The last period's wait is added when it ends.
	let_time_pass 0.2
	TWIN_MAY_SHOW=yes trace_stop
	expect "target.throttled_ns | near($(($(throttled_ns "$1") - before_ns)); 5)" \
		'target.throttled_ns | at_least(300e6)' 'target | .wait.total_ns < .throttled_ns'
}

# bats test_tags=core
@test "time held by a quota is separate, and matches cpu.stat" {
	container_start web cpu-split 600
	pin web
	expect_throttled web
}

@test "so is time held by a parent's quota" {
	container_start --cgroup shop/web web cpu-split 600
	pin web
	expect_throttled shop
}

@test "a thread that never gets the CPU is counted" {
	container_start web cpu-split 600000
	limit_cpu web 1
	workload_release web
	TWIN_MAY_SHOW=yes trace runq-latency --container web -d 0.5 --format json
	expect '(target | .throttled_ns + .waiting_ns) / .duration_ns | between(0.9; 1.02)'
}

@test "the text has the histogram and the neighbour" {
	container_start web cpu-split 200
	pin web
	favour web
	hog_start batch
	TWIN_MAY_SHOW=yes trace_round web runq-latency --container web
	assert_matches "$OUT" '^Waited for a CPU: '
	assert_matches "$OUT" 'ms +[0-9.]+% +batch$'
}
