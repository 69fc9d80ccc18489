#!/usr/bin/env bats
# `why` names the usual suspects. Each test ends with a twin that must give no finding.

load lib/harness
load lib/incidents
load lib/disks

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

collector_is_named() {
	first_finding_is garbage_collection "^$1's garbage collection takes [0-9.]+% of the CPU time, and its pauses held the program up for" \
		"target.findings[0].remedy | judged(contains(\"$2\"); \"$2\")"
	start_over
}

@test "Go is near GOMEMLIMIT" {
	service_start web env GOMEMLIMIT=36MiB parked-go heap
	collector_is_named Go GOMEMLIMIT
	service_start web env GOMEMLIMIT=500MiB parked-go heap
	nothing_is_found
}

@test "Java's heap is too small" {
	local collector

	for collector in Serial G1; do
		service_start web java "-XX:+Use${collector}GC" -Xmx40m -cp /work Shared heap
		collector_is_named Java -Xmx
	done
	service_start web java -Xms256m -Xmx256m -XX:+AlwaysPreTouch -cp /work Shared heap
	nothing_is_found
}

@test "Node.js's heap is too small" {
	service_start web node --max-old-space-size=72 --max-semi-space-size=1 /work/heap.js
	collector_is_named JavaScript max-old-space-size
	service_start web node /work/heap.js
	nothing_is_found
}

# reread_start MIB: under a limit of 48 MiB.
reread_start() {
	container_start --bind "$VOLUME:/tmp/volume" web suspect reread "$1" /tmp/volume/index
	limit_memory web 48M
	workload_run web
	let_time_pass 0.5
}

@test "a file is read in a loop, and is larger than the memory limit" {
	DISK_SIZE=128M volume_create
	disk_will_be_busy
	dd if=/dev/zero of="$VOLUME/index" bs=1M count=96 oflag=direct status=none
	reread_start 96
	first_finding_is page_cache 'dropped from the page cache because of its own memory limit \(48 MiB\).* most in reread' \
		'target.findings | map(.rule) | index("disk_wait") | is(null)'
	start_over
	reread_start 8
	nothing_is_found
}

# grow_start KIND MIB FILE: with 24 MiB in that file of its cgroup.
grow_start() {
	container_start web suspect "$1" "$2"
	echo 24M >"$(controller_directory memory web)/$3"
}

# bats test_tags=guest-only,suspects
@test "it uses more than memory.high" {
	grow_start grow 40 memory.high
	workload_run web
	first_finding_is memory_high 'more than its own memory.high limit \(24 MiB\)'
	start_over
	grow_start grow 8 memory.high
	workload_run web
	wait_until all_threads_sleep
	nothing_is_found
}

all_threads_sleep() {
	! grep -qv ') S ' "/proc/$(pid_of web)/task/"*/stat
}

has_had_oom_kill() {
	grep -q '^oom_kill [2-9]' "$(controller_directory memory web)/memory.events"
}

# bats test_tags=guest-only,suspects
@test "a process is killed for memory" {
	grow_start grow-children 40 memory.max
	trace_start record --container web --with why --no-store -o "$BATS_TEST_TMPDIR/oom.rec"
	workload_run web
	wait_until has_had_oom_kill
	trace_stop
	trace report "$BATS_TEST_TMPDIR/oom.rec" --timeline
	assert_matches "$OUT" '^K [0-9:]{8} to [0-9:]{8}  OOM kill of a process$'
	assert_matches "$OUT" '^ {14}[ ^]*K[ ^K]*$'
	trace report "$BATS_TEST_TMPDIR/oom.rec" --format json
	expect 'target.findings[0] | [.rule, (.summary | test("killed importer \\(pid [0-9]+\\).* own memory limit \\(24 MiB\\)"))] | is(["oom_kill", true])'
	start_over
	grow_start grow-children 1 memory.max
	trace_start why --container web --format json -d 1000
	workload_run web
	wait_until pkill --signal KILL --parent "$(pid_of web)" importer
	let_time_pass 3
	trace_stop
	expect 'target.findings | map(.rule) | index("oom_kill") | is(null)'
}

# bursts_start MILLISECONDS: from one process's turn to the next one's.
bursts_start() {
	container_start web suspect bursts "$1"
	favour web
	limit_cpu web 50
	workload_run web
}

@test "16 processes wake together under a quota" {
	bursts_start 0
	first_finding_is cpu_bursts '\(0\.5 CPU\), though it uses only 0\.[23][0-9] CPU .* bursts: too many threads run at once' \
		'target.findings | map(.rule) | index("cpu_limit") | is(null)'
	start_over
	bursts_start 31
	nothing_is_found
}

@test "standard output is a pipe with a slow reader" {
	local bind=(--bind "$BOXES/shared:/tmp/shared")

	mkdir -p "$BOXES/shared"
	mkfifo "$BOXES/shared/"{slow,quick}
	planted "${bind[@]}" slow suspect collect 20 /tmp/shared/slow
	planted "${bind[@]}" web suspect chatter 0 /tmp/shared/slow
	first_finding_is log_output 'standard output or error, in log_order\..* the log collector, is too slow' \
		'target.findings | length | is(1)'
	start_over
	planted "${bind[@]}" quick suspect collect 0 /tmp/shared/quick
	planted "${bind[@]}" web suspect chatter 0 /tmp/shared/quick
	nothing_is_found
}

@test "each child closes every descriptor" {
	ulimit -n 20000
	planted web suspect spawn 20000
	SECONDS_TRACED=3 first_finding_is close_loop 'loop of suspect, in close_inherited, .* RLIMIT_NOFILE \(20,000\)\..* EBADF'
	start_over
	planted web suspect spawn 64
	nothing_is_found
}

probes_start() {
	service_start web sh -c "touch /run/box/ready; while $1; do sleep $2; done"
}

@test "an interpreter is started again and again" {
	probes_start "python3 -c 'import json'" 0.05
	first_finding_is short_processes 'starting short-lived processes, [0-9.]+ a second\..* python3\.$'
	start_over
	probes_start /usr/bin/true 0.5
	nothing_is_found
}

# overlay_start COMMAND: runs it on one directory of an image after the other.
overlay_start() {
	service_start --bind "$VOLUME/merged:/tmp/app" web sh -c "touch /run/box/ready; read -r _ </run/box/gate; $1 /tmp/app; touch /run/box/done; sleep 1000"
	trace_start why --container web --format json
	echo >"$BOXES/web/gate"
	workload_wait_for web 'done'
	trace_stop
}

@test "chown -R copies an image's files up" {
	DISK_SIZE=256M volume_create
	mkdir "$VOLUME"/{lower,upper,work,merged}
	head -c 60M /dev/zero | split --bytes 40K - "$VOLUME/lower/"
	mount -t overlay overlay -o "lowerdir=$VOLUME/lower,upperdir=$VOLUME/upper,workdir=$VOLUME/work,metacopy=off" "$VOLUME/merged"
	defer umount --lazy "$VOLUME/merged"
	overlay_start 'chown -R 0:0'
	expect 'target.findings[0] | [.rule, (.summary | test("copy-up: chown changes the owner"))] | is(["copy_up", true])'
	start_over
	overlay_start 'sleep 1; chown -R 0:0'
	expect 'target.findings | map(.rule) | is(["nothing"])'
}

use_clock() {
	echo "$1" >/sys/devices/system/clocksource/clocksource0/current_clocksource
}

# bats test_tags=guest-only,suspects
@test "the vDSO cannot read the clock source" {
	planted calm suspect clock 500
	planted web suspect clock 0
	defer use_clock tsc
	use_clock acpi_pm
	trace why --container web --container calm -d 2 --format json
	# On the guest's one CPU, the tracer is a true neighbour.
	expect 'target("web").findings | map(select(.cause != "neighbour"))[0] | [.rule, (.summary | test("reading the clock.* clock source, acpi_pm, "))] | is(["clock_source", true])' \
		'target("calm").findings | map(.rule) | is(["nothing"])'
}
