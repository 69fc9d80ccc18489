#!/usr/bin/env bats
# doctor on a machine that works. unfit-kernels.bats has those that do not.

load lib/harness

# bats test_tags=full-core
@test "doctor passes where tracing works" {
	trace doctor --format json
	expect '[.schema, .command, .ok] | is([1, "doctor", true])' \
		'check("kernel", "btf", "privileges").status | is("ok")' \
		'check("lockdown", "cgroups").status != "failed"' \
		'.checks[].detail | length | at_least(1)'
}

@test "doctor's text names each check, and the cgroup layout" {
	local name layout=v2

	case $CGROUP_MOUNT in
	*/unified) layout=hybrid ;;
	*/pids) layout=v1 ;;
	esac
	trace doctor
	for name in kernel btf privileges lockdown "cgroups.*$layout"; do
		assert_matches "$OUT" "$name" --ignore-case
	done
}

@test "doctor tells an ordinary user to become root, and does not blame the kernel" {
	trace_as_nobody
	trace_launch doctor --format json
	trace_wait 1
	expect '.ok | is(false)' \
		'check("privileges") | .status == "failed" and (.advice | test("sudo|root"))' \
		'check("kernel", "btf").status != "failed"'
}

@test "without BTF, doctor and the tracers name the kernel option" {
	trace_through unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh
	trace_launch doctor --format json
	trace_wait 1
	expect 'check("btf") | .status == "failed" and (.advice | test("CONFIG_DEBUG_INFO_BTF"))'
	trace_fails 125 BTF syscall-latency -- true
}

@test "without a cgroup mount, doctor says what to do" {
	trace_through unshare --mount sh -c 'umount --lazy /sys/fs/cgroup && "$@"; true' sh
	trace doctor --format json
	expect 'check("cgroups") | .status != "ok" and (.advice | test("mount"; "i"))'
}
