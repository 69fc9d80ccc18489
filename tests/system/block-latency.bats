# block-latency on loop devices, under any cgroup layout.

load lib/harness
load lib/disks

@test "reads, writes, flushes and discards count exactly, each for its own cgroup" {
	disk_create
	process_start reader disk read "$DISK" 70 8
	process_start writer disk write "$DISK" 100 4
	process_start flusher disk flush "$DISK" 5
	process_start trimmer disk discard "$DISK" 3 64
	process_start stranger disk write "$DISK" 33 4
	trace_start block-latency --format json \
		--cgroup="$SANDBOX_CGROUP"/{reader,writer,flusher,trimmer}
	workload_run stranger reader flusher trimmer writer
	trace_stop
	expect '[.targets[] | [.io[] | select(.device == env.DISK_NAME) | [.op, .count, .bytes]]]
			| is([[["read", 70, 573440]], [["write", 100, 409600]], [["flush", 5, 0]],
				[["discard", 3, 196608]]])' \
		'.targets[1] | io("write").total_ns | between(100000; report.total_ns)' \
		'.targets[].in_flight | is([])' '.lost | del(.probe_skipped) | is({})'
}

@test "merged writes are as many requests as the disk counts, and a full table is a loss" {
	local before

	disk_create
	process_start both/forward disk forward "$DISK" 8 4
	process_start both/backward disk backward "$DISK" 8 4 1
	trace_start block-latency --cgroup "$SANDBOX_CGROUP/both" --format json
	before=$(disk_counter 5)
	workload_run both/forward both/backward
	trace_stop
	expect "target | io(\"write\").count | is($(($(disk_counter 5) - before))), between(2; 15)" \
		'target | io("write").bytes | is(65536)'

	trace_round both/forward block-latency --cgroup "$SANDBOX_CGROUP/both" --max-bios 2 --format json
	expect '.lost.too_much_io | at_least(1)' \
		'(target | io("write").bytes) + 4096 * .lost.too_much_io | is(32768)'
}

# bats test_tags=full-core
@test "a thread that is preempted inside a probe costs no other thread its requests" {
	local count=4000 unseen=240 name

	# Some kernels keep a few completions from every probe. The guests' do not.
	[[ ! -d /dev/.exchange ]] || count=1500 unseen=0
	expect_skipped_requests
	disk_create
	for name in slow quick; do
		process_start "both/$name" disk write "$DISK" "$count"
		pin "both/$name"
	done
	renice 19 "$(pid_of both/slow)"
	trace_start block-latency --cgroup "$SANDBOX_CGROUP/both" --format json
	for _ in 1 2 3; do
		workload_release both/slow
		workload_run both/quick
		workload_await both/slow
	done
	trace_stop
	expect "(target | io(\"write\").count) + lost | at_least($((6 * count)))" 'target.in_flight | is([])' \
		"target | io(\"write\").count | between($((6 * count - unseen)); $((6 * count)))"
}

@test "a request that the disk holds is in flight, and then has its true latency" {
	disk_create_stoppable
	process_start writer disk write "$DISK" 1 16
	trace_start block-latency --cgroup "$SANDBOX_CGROUP/writer" --device "$DISK" -i 50ms --format json
	disk_stop
	workload_release writer
	wait_until disk_has_write_in_flight
	wait_until grep -qE '"age_ns":[0-9]{9}' "$OUT"
	disk_resume
	workload_await writer
	trace_stop
	expect_lines '[.[] | target.in_flight[] | [.device, .op, .count, .bytes]] | unique
			| is([[env.DISK_NAME, "write", 1, 16384]])' \
		'[.[] | target.io[].count] | add | is(1)' \
		'[.[] | target.io[].max_ns] | max | between(100e6; report.total_ns)' \
		'last | target.in_flight | is([])'
}

bio_map_id() {
	local id

	# Descriptors come and go, and awk would stop at the first file that is missing.
	while read -r id; do
		! bpftool map show id "$id" | grep -q block_bios || echo "$id"
	done < <(cat "/proc/$TRACER/fdinfo/"* 2>/dev/null | awk '$1 == "map_id:" { print $2 }')
}

bios_are() {
	(($(bpftool --json map dump id "$(bio_map_id)" | jq length) == $1))
}

# No kernel misses a completion on demand. So what it would leave in the map is put back there.
# bats test_tags=full-core
@test "a request whose completion reached no probe is lost, and not in flight" {
	local upper map entries entry

	need_command bpftool
	expect_skipped_requests
	disk_create_stoppable
	process_start both/writer disk write "$DISK" 1 16
	# A flush of this one has to write to the disk below, and so waits for it.
	upper=$(losetup --find --show "$DISK")
	defer losetup --detach "$upper"
	process_start both/flusher disk flush "$upper" 1
	trace_start block-latency --cgroup "$SANDBOX_CGROUP/both" -i 50ms --format json
	disk_stop
	dd if=/dev/zero of="$upper" bs=4096 seek=100 count=1 oflag=direct status=none
	workload_release both/writer
	workload_release both/flusher
	wait_until grep -qE '"in_flight":.*("flush".*"write"|"write".*"flush")' "$OUT"
	trace_await_lines 2
	bios_are 2
	map=$(bio_map_id)
	entries=$(bpftool --json map dump id "$map" | jq -r '.[] | ["key"] + .key + ["value"] + .value | join(" ")')
	disk_resume
	workload_await both/writer
	workload_await both/flusher
	wait_until bios_are 0
	while read -ra entry; do
		bpftool map update id "$map" "${entry[@]}"
	done <<<"$entries"
	trace_stop
	expect_lines 'last | target.in_flight | is([])' '[.[].lost.probe_skipped] | add | at_least(2)'
}

@test "failed requests are errors, and move no bytes" {
	mkdir "$BATS_TEST_TMPDIR/small"
	mount -t tmpfs -o size=40k small "$BATS_TEST_TMPDIR/small"
	defer umount --lazy "$BATS_TEST_TMPDIR/small"
	disk_create "$BATS_TEST_TMPDIR/small/image"
	process_start writer disk write "$DISK" 13 4
	trace_round writer block-latency --cgroup "$SANDBOX_CGROUP/writer" --format json
	expect 'report.failures | at_least(1)' \
		'target | io("write") | [.count, .errors, .bytes]
			| is([13, report.failures, (13 - report.failures) * 4096])'
}

@test "--device takes a name, a number or a partition, and lists the candidates" {
	disk_create
	addpart "$DISK" 1 32768 32768
	process_start both/part disk write "${DISK}p1" 10
	process_start both/whole disk write "$DISK" 7

	trace_start block-latency --cgroup "$SANDBOX_CGROUP/both" --device "$DISK_NUMBER" --format json
	workload_run both/part both/whole
	trace_stop
	expect '[target.io[] | [.device, .count]] | is([[env.DISK_NAME, 17]])'

	trace_start block-latency --cgroup "$SANDBOX_CGROUP/both" --device "${DISK_NAME}p1"
	workload_run both/part both/whole
	trace_stop
	assert_matches "$OUT" "^${DISK_NAME}p1 +write +10 +40.0 KiB "
	refute_matches "$OUT" "^$DISK_NAME "

	trace_fails 2 "no such block device; the devices are: .*${DISK_NAME}p1" \
		block-latency --device nosuch -- true
}

@test "a process, a namespace or a thread has what it submits, and is told of writeback" {
	volume_create
	volume_container_start box disk write /tmp/volume/file 20
	process_start both/one disk read "$VOLUME/file" 11
	process_start both/two disk read "$VOLUME/file" 17
	workload_run box

	trace_start block-latency --pidns "/proc/$(pid_of box)/ns/pid" --pid "$(pid_of both/one)" \
		--device "$DISK" --format json
	workload_run box both/one both/two
	trace_stop
	expect '[.targets[].io[] | [.op, .count]] | sort | is([["read", 11], ["write", 20]])' \
		'.targets[] | advises("^Writeback is not included.*--cgroup")'

	trace_start block-latency --cgroup "$SANDBOX_CGROUP/both" --by process --format json
	workload_run both/one both/two
	trace_stop
	expect "target(\"disk:$(pid_of both/one)\") | io(\"read\").count | is(11)" \
		"target(\"disk:$(pid_of both/two)\") | io(\"read\").bytes | is(17 * 4096)" \
		'{advice: [.targets[].advice[]]} | advises("^Writeback is not included.*--by")'

	trace_round both/one block-latency --cgroup "$SANDBOX_CGROUP/both" --comm other --format json
	expect 'target | [.io, .empty] | is([[], "unsupported"])'

	trace block-latency --device "$DISK" --format json -- "$ROOTFS/bin/disk" read "$VOLUME/file" 9
	expect 'target | io("read").count | is(9)'
}

@test "a later container counts from its start, with the requests that its limit held back" {
	volume_create
	dd if=/dev/zero of="$VOLUME/file" bs=1M count=1 conv=fsync status=none
	watch_start block-latency --all --device "$DISK" --format json
	volume_container_start --no-gate late sh -c \
		'GATE= disk read /tmp/volume/file 6 && exec disk write /tmp/volume/file 20'
	workload_wait_for late ready
	cgroup_limit_writes "$SANDBOX_CGROUP/late" 40
	workload_run late
	trace_stop
	expect 'target("late") | io("read").count | is(6)' \
		'target("late") | io("write") | (.count | is(20)), (.throttled | between(1; 20))' \
		'target("late") | advises("I/O limit.*iops=40 for \(env.DISK_NAME) on .*/late")'
}

@test "on cgroup v1, writeback is said to be missing and is no idle zero" {
	need_hybrid_cgroups
	volume_create
	volume_container_start box disk buffered /tmp/volume/file 10
	# The first round reads the file system's tables.
	workload_run box
	trace_start block-latency --container box --device "$DISK"
	workload_run box
	sync "$VOLUME/file"
	trace_stop
	assert_matches "$OUT" '^No requests that can be attributed'
	assert_matches "$OUT" '^Writeback is not included: cgroup v1.*cgroup v2'
}
