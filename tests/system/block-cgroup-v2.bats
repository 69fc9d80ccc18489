# block-latency where the io controller is on cgroup v2, and with drivers that only a guest may load.

load lib/harness
load lib/disks

prepare() {
	has_v2_io || skip "needs the io controller on cgroup v2"
}

# bats test_tags=core
@test "bytes match io.stat, for writeback that is synced from outside and for direct writes" {
	local a b

	volume_create
	volume_container_start a disk buffered /tmp/volume/a 32 64
	volume_container_start b disk write /tmp/volume/b 50 16
	trace_start block-latency -c a -c b --device "$DISK" --format json
	a=$(cgroup_written_bytes "$SANDBOX_CGROUP/a") b=$(cgroup_written_bytes "$SANDBOX_CGROUP/b")
	workload_release a
	workload_run b
	workload_await a
	sync --file-system "$VOLUME"
	trace_stop
	a=$(($(cgroup_written_bytes "$SANDBOX_CGROUP/a") - a))
	b=$(($(cgroup_written_bytes "$SANDBOX_CGROUP/b") - b))
	expect "target(\"a\") | io(\"write\").bytes | is($a), at_least(32 * 65536)" \
		"target(\"b\") | io(\"write\").bytes | is($b), at_least(50 * 16384)" \
		'.targets[].advice | is([])'
}

# bats test_tags=guest-only,full-core
@test "a parent's io.max is named when it is reached, and not before" {
	volume_create
	volume_container_start --cgroup pod/app app disk write /tmp/volume/file 20
	workload_run app
	cgroup_limit_writes "$SANDBOX_CGROUP/pod" 1000000
	trace_round app block-latency -c app --format json
	expect 'target | [io("write").throttled, .advice] | is([0, []])'

	cgroup_limit_writes "$SANDBOX_CGROUP/pod" 10
	trace_round app block-latency -c app --format json
	expect 'target | io("write") | (.count | is(20)), (.throttled | between(1; 20))' \
		'target | advises("io.max \\(wiops=10 for \(env.DISK_NAME) on [^ ]*/pod\\)")'

	trace block-latency --pid "$(pid_of app)" -d 10ms --format json
	expect 'target | advises("io.max .* holds back are not included")'
}

# bats test_tags=guest-only,full-core
@test "without the io controller only direct I/O counts, and io alone brings writeback" {
	volume_create
	cgroup_enable "$SANDBOX_CGROUP" '+io +memory'
	cgroup_enable "$SANDBOX_CGROUP/only-io" +io
	process_start bare/direct disk write "$VOLUME/direct" 20
	process_start bare/sibling disk write "$VOLUME/sibling" 7
	process_start only-io/buffered disk buffered "$VOLUME/buffered" 20
	workload_run bare/direct only-io/buffered
	trace_start block-latency --cgroup="$SANDBOX_CGROUP"/{bare/direct,only-io/buffered} \
		--device "$DISK" --format json
	workload_run bare/direct bare/sibling only-io/buffered
	sync --file-system "$VOLUME"
	trace_stop
	expect '.targets[0] | (io("write").count | is(20)), advises("no io controller.*\\+io")' \
		'.targets[1] | [io("write").bytes, .advice] | is([20 * 4096, []])'
}

# bats test_tags=guest-only,full-core
@test "--host has every byte of a virtual disk, and a later container's writeback" {
	local before

	[[ -d /dev/.exchange ]] || skip "needs a guest"
	disk_use /dev/vda
	mount_for_test "$DISK" "$VOLUME"
	mount -o remount,noinit_itable "$VOLUME"
	fsfreeze --freeze "$VOLUME"
	before=$(disk_counter 7)
	export TWIN_MAY_SHOW=1
	trace_start block-latency --host --device vda --format json
	fsfreeze --unfreeze "$VOLUME"
	volume_container_start late disk buffered /tmp/volume/late 64 64
	workload_run late
	dd if=/dev/zero of="$VOLUME/outside" bs=1M count=2 status=none
	sync
	fsfreeze --freeze "$VOLUME"
	defer fsfreeze --unfreeze "$VOLUME"
	trace_stop
	expect "target(\"late\") | io(\"write\").bytes | is($(cgroup_written_bytes "$SANDBOX_CGROUP/late"))" \
		'target("host") | io("write").bytes | at_least(2 * 1048576)' \
		"sum(.targets[].io[] | select(.op == \"write\").bytes) | is($((($(disk_counter 7) - before) * 512)))"
}

# bats test_tags=guest-only,full-core
@test "requests that are requeued, or complete in parts, count once" {
	local driver=/sys/bus/pseudo/drivers/scsi_debug found

	[[ -d /dev/.exchange ]] || skip "needs a guest"
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=16 delay=1
	wait_until compgen -G "$driver/adapter0/host*/target*/*/block/*"
	found=$(compgen -G "$driver/adapter0/host*/target*/*/block/*")
	disk_use "/dev/${found##*/}"
	wait_until test -b "$DISK"
	process_start reader disk read "$DISK" 30 16
	echo 1 >/sys/kernel/tracing/events/block/block_rq_requeue/enable

	# Every third command is told that the host is busy; then it transfers only half.
	for fault in 0x8000 0x100; do
		echo "$fault" >"$driver/opts"
		echo 3 >"$driver/every_nth"
		: >/sys/kernel/tracing/trace
		trace_round reader block-latency --cgroup "$SANDBOX_CGROUP/reader" --format json
		assert_matches /sys/kernel/tracing/trace block_rq_requeue
		expect 'target | io("read") | [.count, .bytes, .errors] | is([30, report.bytes, 0])' \
			'target.in_flight | is([])'
	done
}

# The disk is numbered after whichever controller answers first.
nvme_has_two_paths() {
	local paths=(/sys/class/block/nvme?c*n1)

	((${#paths[@]} == 2)) && compgen -G "/dev/nvme?n1"
}

# bats test_tags=guest-only,full-core
@test "NVMe multipath: the requests of both paths are the namespace's, or its partition's" {
	local path scope=(block-latency --cgroup "$SANDBOX_CGROUP/both" --format json)

	[[ -d /dev/.exchange ]] || skip "needs a guest"
	modprobe nvme
	wait_until nvme_has_two_paths
	echo round-robin | tee /sys/class/nvme-subsystem/*/iopolicy
	disk_use /dev/nvme?n1
	addpart "$DISK" 1 32768 32768
	process_start both/part disk write "${DISK}p1" 10
	process_start both/whole disk write "$DISK" 7

	trace_start "${scope[@]}"
	workload_run both/part both/whole
	trace_stop
	expect '[target.io[] | [.device, .count, .bytes]] | is([[env.DISK_NAME, 17, 17 * 4096]])'
	for path in /sys/class/block/nvme?c*n1; do
		(($(DISK_NAME=${path##*/} disk_counter 5) > 0))
	done

	trace_start "${scope[@]}" --device "$DISK,${DISK_NAME}p1"
	workload_run both/part both/whole
	trace_stop
	expect '[target.io[] | [.device, .count]] | sort | is([[env.DISK_NAME, 7], [env.DISK_NAME + "p1", 10]])'

	trace_fails 2 "only one path.*the devices are: $DISK_NAME, ${DISK_NAME}p1, [^n]" \
		"${scope[@]}" --device "${path##*/}"
}
