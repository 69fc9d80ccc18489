#!/usr/bin/env bats
# With --syscall, the probes are on the chosen calls' own functions where the kernel allows that.

load lib/harness

EVERY_CALL='calls that were not chosen pass through the probes too'

# number_of BITS NAME
number_of() {
	awk -v name="__NR_$2" '$2 == name { print $3 }' "/usr/include/x86_64-linux-gnu/asm/unistd_$1.h"
}

# Those that the manual promises.
listed_calls() {
	sed -n '/^These calls can be probed by themselves/,/^$/p' "$BATS_TEST_DIRNAME/../../docs/syscall-latency.md" |
		awk -F '`' '{ for (i = 2; i <= NF; i += 2) print $i }'
}

kernel_preempts() {
	! grep -qE '\((none|voluntary)\)' /sys/kernel/debug/sched/preempt
}

need_functions() {
	[[ $HOSTTYPE == x86_64 ]] || skip "only the functions of x86-64 are known"
	kernel_preempts || return 0
	printf '%s\n' 7.2 "$(uname -r)" | sort --version-sort --check=quiet ||
		skip "this kernel preempts its own code, and is older than 7.2"
	# It skips kprobes while a task is preempted inside bpf().
	defer repeat_if_probes_were_skipped
}

# Without stacks, a perf event can only be a trace event of calls.
sees_every_call() {
	grep -qs '^tp_name:.sys_e' /proc/"$TRACER"/fdinfo/* ||
		[[ $(find /proc/"$TRACER"/fd -lname '*perf_event*') ]]
}

sees_only_functions() {
	! sees_every_call
}

# trace_calls NAMES OPTIONS...: makes each of those calls once through each entry to the kernel.
trace_calls() {
	local name numbers=()

	for name in ${1//,/ }; do
		numbers+=("$(number_of 64 "$name")" "-$(number_of 32 "$name")")
	done
	trace syscall-latency "${@:2}" --format json -- "$ROOTFS/bin/numbered" "${numbers[@]}"
}

# bats test_tags=guest-only,full-core
@test "every call that is listed is counted through both entries" {
	local names chosen all=$BATS_TEST_TMPDIR/all.json

	need_functions
	mapfile -t names < <(listed_calls)
	((${#names[@]} > 40))
	trace_calls "${names[*]}"
	cp "$OUT" "$all"
	while ((${#names[@]})); do
		chosen=$(IFS=, && echo "${names[*]:0:6}")
		trace_calls "$chosen" --syscall "$chosen"
		refute_matches "$ERR" "$EVERY_CALL"
		# shellcheck disable=SC2016 # for jq
		CHOSEN=$chosen REPORT=$all expect '(env.CHOSEN | split(",")[]) as $name
			| [$name, (target | calls($name))] | is([$name, (report | target | calls($name))]), (.[1] | at_least(2))'
		names=("${names[@]:6}")
	done
}

# bats test_tags=guest-only,core
@test "a chosen call is counted with a probe on no other, also when a new seccomp filter denies it" {
	need_functions
	container_start web numbered deny "$(number_of 64 fsync)" "$(number_of 64 pread64)" "-$(number_of 32 pread64)"
	trace_start syscall-latency -c web --syscall fsync,pread64 --format json
	wait_until sees_only_functions
	workload_run web
	trace_stop
	expect '.lost | is({})' 'target | call("fsync") | [.count, .denied, .errnos] | is([1, 1, {EPERM: 1}])' \
		'target | call("pread64") | [.count, .errors] | is([2, 2])' 'target.syscalls | length | is(2)'
}

# bats test_tags=guest-only,core
@test "a chosen call from before the trace is seen to end, and an interrupted one is counted once" {
	need_functions
	container_start web interrupted 7 5
	trace_start syscall-latency -c web --syscall read,readv --format json
	sees_every_call
	workload_run web
	wait_until sees_only_functions
	trace_stop
	expect '.lost | is({})' 'target.began_earlier | map(.name) | is(["read"])' \
		'target.in_flight | map([.name, .before_trace == true]) | is([["read", false]])' \
		'target | call("readv") | (.errnos | is({EINTR: 7})), (.count | between(12; 17))'
}

# bats test_tags=guest-only,full-core
@test "a call under way when another tracer comes and goes is counted, or else counted as lost" {
	local sleeper

	need_functions
	container_start web sh -c 'touch /run/box/ready; exec sleep 600'
	mkfifo "$BOXES/web/fifo"
	trace_start syscall-latency -c web --syscall open,openat --comm cat --format json
	runc exec web cat /run/box/fifo 3>&- &
	wait_until pgrep -xf 'cat /run/box/fifo'
	sleeper=$(pgrep -xf 'cat /run/box/fifo')
	wait_until process_waits_in "$sleeper" wait_for_partner
	"$CTBPF" syscall-latency -c web --syscall open,openat -d 0.1 &>/dev/null
	exec 5>"$BOXES/web/fifo"
	wait_until process_waits_in "$sleeper" pipe_read
	trace_stop
	exec 5>&-
	expect 'target.in_flight | is([])'
	if kernel_preempts; then
		expect '.lost | del(.probe_skipped) | is({})' '[target.syscalls[].max_ns] | max | at_least(1e8)'
	else
		expect '.lost | is({probe_skipped: 1})'
	fi
}

# bats test_tags=guest-only,full-core
@test "chosen calls are exact while their threads preempt each other" {
	need_functions
	trace syscall-latency --syscall write --format json -- taskset -c 0 sh -c \
		'for i in 1 2 3 4; do dd if=/dev/zero of=/dev/null bs=1 count=50000 status=none & done; wait'
	refute_matches "$ERR" "$EVERY_CALL"
	expect '.lost | is({})' 'target | calls("write") | is(200000)'
}

# bats test_tags=guest-only,full-core
@test "chosen calls are exact while many threads wait in one" {
	need_functions
	# shellcheck disable=SC2016 # for the inner shell
	trace syscall-latency --syscall flock --format json -- sh -c '
		exec 5>"$0"
		flock 5
		for i in $(seq 40); do flock "$0" true 5>&- & done
		until [ "$(grep -c -- "->" /proc/locks)" = 40 ]; do sleep 0.1; done
		exec 5>&-
		wait' "$BATS_TEST_TMPDIR/lock"
	refute_matches "$ERR" "$EVERY_CALL"
	expect '.lost | is({})' 'target | calls("flock") | is(41)'
}

# bats test_tags=guest-only,full-core
@test "with the kernel's function probes switched off, the usual probes count" {
	need_functions
	container_start web numbered "$(number_of 64 fsync)"
	sysctl -q kernel.ftrace_enabled=0 || skip "this kernel does not let them be switched off"
	defer sysctl -q kernel.ftrace_enabled=1
	trace_round web syscall-latency -c web --syscall fsync --format json
	assert_matches "$ERR" "$EVERY_CALL, since kernel.ftrace_enabled is 0"
	expect 'target | calls("fsync") | is(1)' '.lost | is({})'
}

@test "where every call must be probed, ctbpf says why" {
	container_start web calls 100
	trace_round web syscall-latency -c web --syscall getsid,fsync --format json
	assert_matches "$ERR" "$EVERY_CALL, since (getsid cannot be probed by itself|this kernel may preempt)"
	expect 'target | calls("getsid") | is(100)'
	trace syscall-latency -c web --syscall fsync --slower-than 1ms -d 0.1
	assert_matches "$ERR" "$EVERY_CALL, since --slower-than"
}

expect_denial_and_call() {
	[[ $HOSTTYPE == x86_64 ]] || skip "the numbers are those of x86-64"
	container_start web numbered deny "$(number_of 64 fsync)" "$(number_of 64 fdatasync)"
	trace_round web syscall-latency -c web --syscall fsync,fdatasync --format json
	expect '[target.syscalls[] | [.name, .count, .denied // 0]] | sort | is([["fdatasync", 1, 0], ["fsync", 1, 1]])'
}

@test "a denial counts whichever probes this kernel allows" {
	expect_denial_and_call
}

@test "a denial counts whichever probes this kernel allows if it seems to preempt" {
	echo preempt=full >"$BATS_TEST_TMPDIR/cmdline"
	# shellcheck disable=SC2016 # for the inner shell
	trace_through unshare --mount sh -c 'umount /sys/kernel/debug 2>/dev/null
		mount --bind "$0" /proc/cmdline && exec "$@"' "$BATS_TEST_TMPDIR/cmdline"
	expect_denial_and_call
}
