#!/usr/bin/env bats
# Containers in gVisor's sandbox, whose processes the host's kernel never sees.

load lib/harness
load lib/listing

BUSY=(/bin/sh -c 'while :; do :; done')

prepare() {
	need_command runsc
	RUNSC=$BATS_TEST_TMPDIR/runsc
	# runc's shim would wait for the output of what `start` leaves running.
	cat >"$RUNSC" <<-'SH'
		#!/bin/sh
		case " $* " in *" start "*) exec >/dev/null 2>&1 ;; esac
		exec runsc --network none "$@"
	SH
	chmod +x "$RUNSC"
}

# The container `boxed` is refused with advice that works, and spoils no trace of others.
expect_sandboxed() {
	local advice

	trace_fails 1 'boxed is sandboxed by gVisor' syscall-latency --container boxed
	read -ra advice < <(grep -o -- '--cgroup .*' "$ERR")
	trace profile "${advice[@]}" --duration 0.5 --format json
	expect 'target.samples | at_least(1)'

	list
	expect_listed
	expect '.trouble | test("boxed is sandboxed")'
	trace syscall-latency --all --under "$SANDBOX_CGROUP" --exclude twin --duration 0.1
	assert_matches "$ERR" 'not 1 sandboxed by gVisor'
}

@test "gVisor under Docker: a container is said to be sandboxed, until it stops" {
	dockerd_start --add-runtime "runsc=$RUNSC"
	tar -C "$ROOTFS" -c bin/{busybox,sh} | docker import - localhost/shell
	docker run --detach --runtime runsc --name boxed --network none --ulimit nofile=1024:1024 \
		localhost/shell "${BUSY[@]}"
	defer engine_remove docker boxed
	expect_sandboxed
	docker kill boxed
	trace_fails 1 'not running' syscall-latency --container boxed
}

@test "gVisor under containerd: so is each container of a pod, though they share one process" {
	local name type=sandbox

	# runc's shim would wait for ever to delete them, so they end with the test's cgroup.
	scratch_mount /run/containerd
	scratch_mount /var/lib/containerd
	containerd_start
	image_as_archive localhost/workloads:latest | ctr images import - >/dev/null
	for name in holder boxed; do
		ctr run --detach --null-io --runc-binary "$RUNSC" --cgroup "$SANDBOX_CGROUP/pod/$name" \
			--annotation "io.kubernetes.cri.container-type=$type" \
			--annotation io.kubernetes.cri.sandbox-id=holder \
			localhost/workloads:latest "$name" "${BUSY[@]}"
		type=container
	done
	expect_sandboxed
}
