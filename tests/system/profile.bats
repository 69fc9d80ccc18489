#!/usr/bin/env bats
# profile on workloads whose use of the CPU is known.

load lib/harness

# bats test_tags=full-core
@test "a 3:1 CPU split comes out 3:1" {
	container_start web cpu-split 1600
	trace_round web profile --container web -F 499 --format json
	expect 'target | share(passes("heavy")) | between(0.70; 0.80)' \
		'target | share(passes("light")) | between(0.20; 0.30)' \
		'target | samples(true) == .samples' \
		'target | [.stacks[].comm] | unique | is(["cpu-split"])'
}

@test "samples match CPU time times the rate within 10%" {
	container_start web cpu-split 1600
	trace_round web profile --container web -F 499 --format json
	expect 'target.samples | samples_of(report; 499; 10)' \
		'.taken == target.samples' '.lost | is({})'
}

# So few samples scatter widely when the workload shares its CPU.
@test "the default rate is 99 Hz" {
	container_start web cpu-split 2000
	trace_round web profile --container web --format json
	expect 'target.samples | samples_of(report; 99; 25)'
}

@test "frames run from the outermost to the leaf, and name their file" {
	local build_id

	build_id=$(readelf --notes "$ROOTFS/bin/cpu-split" | awk '/Build ID/ { print $3 }')
	container_start web cpu-split 400
	trace_round web profile --container web -F 999 --format json
	expect 'target | share(ends_in(["main", "heavy", "burn", "spin"])) | at_least(0.5)' \
		"target.stacks[].frames[] | select(.name == \"heavy\") | [.kind, .file, .build_id]
			| is([\"user\", \"/bin/cpu-split\", \"$build_id\"])"
}

# bats test_tags=full-core,arch
@test "kernel stacks that run for the container are in, below its own frames" {
	container_start web zeroes 400
	trace_round web profile --container web -F 499 --format json
	expect 'target | share(passes("vfs_read") and passes("main")) | at_least(0.7)' \
		'target.stacks[] | [.frames[].kind] | is(sort | reverse)' \
		'target.stacks[].frames[] | select(.name == "vfs_read") | .kind | is("kernel")' \
		'target | [.stacks[].comm] | unique | is(["zeroes"])'
}

@test "kernel threads that work for the container are out" {
	local disk=$BATS_TEST_TMPDIR/disk

	# A loop device hands each request to a kernel worker, in the name of the writer's cgroup.
	need_command mkfs.ext4
	need "loop devices" test -e /dev/loop-control
	truncate --size 64M "$disk.img"
	mkfs.ext4 -q "$disk.img"
	mkdir "$disk"
	mount -o loop "$disk.img" "$disk"
	defer umount --lazy "$disk"

	container_start --bind "$disk:/tmp" web calls
	trace_start profile --container web -F 999 --format json
	container_exec web sh -c 'for _ in 1 2 3 4; do dd if=/dev/zero of=/tmp/f bs=1M count=32 conv=fsync; done'
	trace_stop
	expect 'target | samples(.comm == "dd") | at_least(5)' \
		'target | samples(passes("kthread") or (.comm | test("^(kworker|jbd2|swapper)"))) | is(0)'
}

@test "--user-only and --kernel-only keep one kind of frame" {
	container_start web zeroes 200
	trace_round web profile --container web -F 999 --user-only --format json
	expect '[target.stacks[].frames[].kind] | unique | is(["user"])'
	trace_round web profile --container web -F 999 --kernel-only --format json
	expect '[target.stacks[].frames[].kind] | unique | is(["kernel"])'
}

@test "two containers keep their own samples" {
	container_start web cpu-split 400
	container_start db zeroes 400
	trace_start profile --container web --container db -F 999 --format json
	workload_release web
	workload_run db
	workload_await web
	trace_stop
	expect 'target("web") | [.stacks[].comm] | unique | is(["cpu-split"])' \
		'target("db") | [.stacks[].comm] | unique | is(["zeroes"])' \
		'.taken == sum(.targets[].samples)'
}

@test "with -i each line holds its own samples" {
	container_start web cpu-split 800
	trace_start profile --container web -F 999 -i 100ms --format json
	workload_run web
	trace_await_lines 5
	trace_stop
	expect_lines 'sum(.[] | target.samples) | samples_of(report; 999; 15)' \
		'sum(.[] | target.samples) == sum(.[].taken)' \
		'map(select(target.samples > 0)) | length | at_least(3)' \
		'last | target.samples | is(0)'
}

@test "folded output is target, comm, frames and a count" {
	container_start web cpu-split 200
	container_start db zeroes 200
	trace_start profile --container web --container db -F 999 --format folded
	workload_run web db
	trace_stop
	assert_matches "$OUT" '^web;cpu-split;(.*;)?main;heavy;burn;spin [0-9]+$'
	assert_matches "$OUT" '^db;zeroes;(.*;)?main;.*;vfs_read_\[k\];.* [0-9]+$'
	refute_matches "$OUT" '^(web;cpu-split|db;zeroes)(;[^;]+)+ [1-9][0-9]*$' --invert-match
	assert_equal "$(sed 's/ [0-9]*$//' "$OUT" | sort | uniq --repeated)" ''
}

@test "text shows the top functions and a call tree" {
	container_start web cpu-split 400
	trace_round web profile --container web -F 999
	assert_matches "$OUT" '^web .*runc.* samples'
	assert_matches "$OUT" '(9[0-9]|100)(\.[0-9]+)? ?%.* spin'
	assert_matches "$OUT" '[678][0-9](\.[0-9]+)? ?%.* heavy'
	assert_matches "$OUT" '[123][0-9](\.[0-9]+)? ?%.* light'
}
