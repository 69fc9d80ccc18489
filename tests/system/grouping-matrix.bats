#!/usr/bin/env bats
# Every command with every --by, alone and recorded beside each other command.

load lib/harness
load lib/disks
load lib/recording

COMMANDS=(profile offcpu syscall-latency runq-latency block-latency net-latency stat why)
GROUPINGS=(container pod process thread cgroupns)

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
	volume_create
	dd if=/dev/zero of="$VOLUME/file" bs=4096 count=1 conv=fsync status=none
	volume_container_start --host-pids web team 2 /tmp/volume/file
	volume_container_start --host-pids db team 1 /tmp/volume/file
	# The first round faults in the program and the stacks.
	run_both
}

run_both() {
	local name

	workload_release web
	workload_release db
	for name in web db; do
		workload_await "$name"
		jq --arg container "$name" --arg cgroupns "$(readlink "/proc/$(pid_of "$name")/ns/cgroup")" \
			'.[] + {$container, $cgroupns}' "$REPORT"
	done | jq --slurp . >"$BATS_TEST_TMPDIR/threads"
	export REPORT=$BATS_TEST_TMPDIR/threads
}

# expect_split VIEW GROUPING
expect_split() {
	expect "is_split_rightly(report; \"$1\"; \"$2\")"
}

# each_alone GROUPING
each_alone() {
	local command options

	for command in "${COMMANDS[@]}"; do
		options=(-c web -c db --by "$1" --format json)
		[[ $command != profile ]] || options+=(-F 999)
		trace_start "$command" "${options[@]}"
		run_both
		trace_stop
		expect_split "$command" "$1"
	done
}

# record_pair FIRST SECOND: with the finest grouping, and reported with each.
record_pair() {
	local options=(-c web -c db --no-store --with "$1,$2" --by thread) view by

	[[ $1 != profile ]] || options+=(-F 999)
	record_start "${options[@]}"
	run_both
	trace_stop
	for view; do
		for by in "${GROUPINGS[@]}"; do
			report --view "$view" --by "$by"
			expect_split "$view" "$by"
		done
	done
}

# with_each_later COMMAND
with_each_later() {
	local others=" ${COMMANDS[*]} " other

	for other in ${others#* "$1" }; do
		record_pair "$1" "$other"
	done
}

@test "each command by container" { each_alone container; }

@test "each command by pod" { each_alone pod; }

@test "each command by process" { each_alone process; }

# bats test_tags=full-core
@test "each command by thread" { each_alone thread; }

@test "each command by cgroup namespace" { each_alone cgroupns; }

@test "profile recorded beside each other command" { with_each_later profile; }

@test "offcpu recorded beside each other command" { with_each_later offcpu; }

@test "syscall-latency recorded beside each other command" { with_each_later syscall-latency; }

@test "the other pairs, recorded" {
	with_each_later runq-latency
	with_each_later block-latency
	with_each_later net-latency
	with_each_later stat
}

@test "offcpu recorded alone keeps each thread apart" {
	record_start -c web -c db --no-store --with offcpu
	run_both
	trace_stop
	report --by thread
	expect_split offcpu thread
}
