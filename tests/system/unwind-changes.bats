#!/usr/bin/env bats
# Processes that come, go and change. `red` and `blue` differ only in names and frame sizes.

load lib/harness

prepare() {
	# A whole stack of either has exactly its own frames.
	# shellcheck disable=SC2016 # for jq
	right='def is_right($colour): has_chain([$colour + "_caller", $colour + "_leaf"])
		and .frames[0].name == "_start" and passes("main");'
}

expect_apart() {
	expect "$right"' target | share(.comm == "red" and is_right("red")) | at_least(0.3)' \
		"$right"' target | share(.comm == "blue" and is_right("blue")) | at_least(0.3)' \
		'target | samples(.comm == "red" and any(user_names[] | values; startswith("blue"))) | is(0)' \
		'target | samples(.comm == "blue" and any(user_names[] | values; startswith("red"))) | is(0)' \
		'target | samples((passes("red_leaf") or passes("blue_leaf")) and (.complete | not)) | is(0)'
}

@test "200 successive 10 ms processes are whole and named" {
	mkdir "$CGROUP_MOUNT$SANDBOX_CGROUP/jobs"
	trace_start profile --cgroup "$SANDBOX_CGROUP/jobs" -F 999 --format json
	# shellcheck disable=SC2016 # for the container's shell
	container_start --no-gate --cgroup jobs/web web sh -c 'for i in $(seq 200); do red 10; done'
	wait_until process_has_ended "$(pid_of web)"
	trace_stop
	# The share of exec and exit in a process's time depends on the machine.
	expect 'target | samples(.comm == "red") | at_least(1500)' \
		'target | samples(.comm == "red" and .complete and all(.frames[]; .name or .file != "/bin/red"))
			/ samples(.comm == "red") | at_least(0.95)' \
		"$right"' target | samples(is_right("red")) | at_least(1000)' \
		'target.stacks[].frames[] | select(.file == "/bin/red") | .build_id != null'
}

@test "exec never mixes two programs' rules or names" {
	trace profile -F 999 --format json -- "$ROOTFS/bin/red" 150 "$ROOTFS/bin/blue" 150 \
		"$ROOTFS/bin/red" 50 "$ROOTFS/bin/blue" 50
	expect_apart
}

@test "a pid that is used again never mixes two programs' rules or names" {
	trace profile -F 999 --format json -- "$ROOTFS/bin/same-pid" "$ROOTFS/bin/red" "$ROOTFS/bin/blue"
	expect_apart
}

@test "dlclose and dlopen at the same address never mix two libraries' rules or names" {
	local mode

	container_start web reload
	for mode in auto user; do
		trace_round web profile --container web -F 999 --unwind "$mode" --format json
		expect 'target | share(has_chain(["main", "use_red", "red_caller", "red_leaf"])) | at_least(0.25)' \
			'target | share(has_chain(["main", "use_blue", "blue_caller", "blue_leaf"])) | at_least(0.25)' \
			'target | samples(passes("use_red") and (passes("blue_leaf") or passes("blue_caller"))) | is(0)' \
			'target | samples(passes("use_blue") and (passes("red_leaf") or passes("red_caller"))) | is(0)' \
			'target | share(.complete) | at_least(0.7)'
	done
}
