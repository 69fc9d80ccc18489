#!/usr/bin/env bats
# Containers of one image share what is parsed of its files, and nothing else.

load lib/harness

LAYERS=$BATS_TEST_TMPDIR/layers

# start_from_image NAME: on an overlay of its own, as an engine would.
start_from_image() {
	mkdir -p "$LAYERS/$1"/{upper,work,root}
	mount -t overlay overlay "$LAYERS/$1/root" -o "lowerdir=$ROOTFS,upperdir=$LAYERS/$1/upper,workdir=$LAYERS/$1/work"
	defer umount --lazy --quiet "$LAYERS/$1/root"
	container_start --rootfs "$LAYERS/$1/root" "$1" cpu-split-dynamic 120
}

# worker_maps_library COUNT
worker_maps_library() {
	(($(grep -c '/libworkload\.so$' "/proc/$(pgrep --parent "$TRACER" ctbpf-worker)/maps") == $1))
}

# settle: the stacks so far have been named.
settle() {
	trace_await_lines $(($(wc -l <"$OUT") + 2))
}

named() {
	echo "{stacks: [.[] | .targets[] | select(.name == \"$1\").stacks[]]} | samples(.complete and passes(\"$2\"))"
}

# bats test_tags=full-core
@test "a file is parsed once for all containers, and again when the first has gone" {
	local name

	for name in one two three; do
		start_from_image "$name"
	done
	trace_start profile -c one -c two -c three -F 499 -i 100ms --format json
	workload_run one
	settle
	workload_run two three
	settle
	worker_maps_library 1
	runc delete --force one
	wait_until worker_maps_library 0
	workload_run two
	trace_stop
	expect_lines "$(named one spin) | at_least(20)" "$(named two spin) | at_least(40)" "$(named three spin) | at_least(20)"
}

@test "a container that rewrites its copy, with the same size, time and build id, names only its own code" {
	local copy=$LAYERS/rude/root/bin/libworkload.so

	start_from_image rude
	start_from_image web
	trace_start profile -c rude -c web -F 499 -i 100ms --format json
	workload_run rude
	settle
	# The first is the name that the loader looks up.
	LC_ALL=C sed -z '0,/^spin$/!s/^spin$/evil/' "$ROOTFS/bin/libworkload.so" >"$LAYERS/library"
	dd if="$LAYERS/library" of="$copy" conv=notrunc status=none
	touch -r "$ROOTFS/bin/libworkload.so" "$copy"
	ln "$copy" "$copy.link"
	container_exec rude cpu-split-dynamic 120
	workload_run web
	trace_stop
	expect_lines "$(named rude evil) | at_least(20)" "$(named web spin) | at_least(20)" "$(named web evil) | is(0)"
}

@test "a debug file in one container gives no names to another that runs the same program" {
	local name

	mkdir -p "$LAYERS/image"
	cp -a "$ROOTFS/." "$LAYERS/image"
	objcopy --only-keep-debug "$ROOTFS/bin/cpu-split-dynamic" "$LAYERS/app.debug"
	objcopy --strip-all --add-gnu-debuglink="$LAYERS/app.debug" "$LAYERS/image/bin/cpu-split-dynamic"
	for name in with without; do
		ROOTFS=$LAYERS/image start_from_image "$name"
	done
	cp "$LAYERS/app.debug" "$LAYERS/with/root/bin"
	trace_start profile -c with -c without -F 499 -i 100ms --format json
	workload_run with
	settle
	workload_run without
	trace_stop
	expect_lines "$(named with heavy) | at_least(10)" "$(named without spin) | at_least(20)" "$(named without heavy) | is(0)"
}
