#!/usr/bin/env bats
# A container keeps its names when it is deleted during the trace, and ctbpf lets go of it.

load lib/harness

VOLUME=$BATS_TEST_TMPDIR/volume
PARENT=$SANDBOX_CGROUP/parent

# A file system of its own that holds libworkload.so, and a witness to its end.
volume_create() {
	mkdir "$VOLUME"
	mount -t tmpfs volume "$VOLUME"
	defer volume_unmount
	cp "$ROOTFS/bin/libworkload.so" "$VOLUME"
	process_start witness witness "$VOLUME/libworkload.so"
}

volume_unmount() {
	! mountpoint --quiet "$VOLUME" || umount "$VOLUME"
}

# umount succeeds even while the container's copy of the mount is held; only the witness can tell.
volume_is_gone() {
	workload_run witness && grep -q '"unmounted": 1' "$REPORT"
}

# Counted in the trace's intervals of 100 ms, which a machine that is short of CPU skips.
expect_volume_gone_within_2_s() {
	local before

	before=$(wc -l <"$OUT")
	volume_unmount
	WAIT_SECONDS=20 wait_until volume_is_gone
	(($(wc -l <"$OUT") - before <= 20)) || fail "the volume was held for more than 2 s"
	trace_await_lines 1
}

# trace_scope OPTIONS...: an idle process in the parent keeps the trace going.
trace_scope() {
	process_start parent calls
	trace_start profile --cgroup "$PARENT" "$@" -F 499 -i 100ms --ring-size 32M --format json
}

# expect_every_name SAMPLES: of cpu-split-dynamic, which had at least that many. The images have
# no /usr: a libc there is the host's, from a sample of runc on its way in.
expect_every_name() {
	local stacks='{stacks: [.[].targets[].stacks[] | select(.comm == "cpu-split-dynam")]}'

	expect_lines "$stacks"' | samples(ends_in(["main", "heavy", "burn", "spin"])) / samples(true) | at_least(0.5)' \
		"$stacks"" | samples(true) | at_least($1)" \
		"$stacks"' | [.stacks[] | select(passes("burn")) | .frames[] | select(.name == null)
			| select(.file // "unknown" | test("cpu-split|libworkload|unknown"))] | is([])' \
		'[.[].targets[].advice[] | select(test("^No names from (?!/usr/).*(cpu-split|libworkload|libc)"))] | is([])'
}

@test "a container that runs for 1 s and is deleted with its image keeps every name" {
	local image=$BATS_TEST_TMPDIR/image

	need_command podman
	mkdir "$image"
	cp -a "$ROOTFS"/lib* "$ROOTFS/bin/cpu-split-dynamic" "$image"
	tar -C "$image" -c . | podman import - localhost/fleeting
	volume_create
	trace_scope

	podman run --rm --pull never --network none --cgroup-parent "$PARENT" \
		--ulimit nofile=1024:1024 --ulimit nproc=4096:4096 \
		--volume "$VOLUME:/data" --env LD_LIBRARY_PATH=/data \
		localhost/fleeting /cpu-split-dynamic 1000
	podman rmi localhost/fleeting
	expect_volume_gone_within_2_s
	trace_stop
	expect_every_name 300
}

@test "a container that ends before its samples are read keeps every name, and is then let go" {
	volume_create
	cp "$ROOTFS/bin/cpu-split-dynamic" "$VOLUME"
	container_start --bind "$VOLUME:/tmp" web calls
	trace_scope --container web

	kill -STOP "$TRACER"
	container_exec web /tmp/cpu-split-dynamic 200
	workload_quit web
	runc delete web
	volume_unmount
	kill -CONT "$TRACER"
	expect_volume_gone_within_2_s
	trace_stop
	expect_every_name 60
}
