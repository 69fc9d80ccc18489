#!/usr/bin/env bats
# The traces of `ctbpf serve` share one program on each busy hook, and stay apart all the same.

load lib/harness
load lib/disks
load lib/net
load lib/serve

declare -gA CLIENTS

# client_start NAME TENANT ARGS...: a trace from inside that container; or from the host, for "-".
client_start() {
	local command=(runc exec --user 1000 --env GATE= "$2" /client/ctbpf)

	[[ $2 != - ]] || command=(env CTBPF_SOCKET="$SOCKET" "$CLIENT")
	"${command[@]}" "${@:3}" --format json >"$BATS_TEST_TMPDIR/$1.json" 2>"$BATS_TEST_TMPDIR/$1.log" 3>&- &
	CLIENTS[$1]=$!
	wait_until grep -qs '^Tracing' "$BATS_TEST_TMPDIR/$1.log"
}

# client_expect NAME CLAIM...: stops it first.
client_expect() {
	kill -TERM "${CLIENTS[$1]}"
	wait "${CLIENTS[$1]}"
	OUT=$BATS_TEST_TMPDIR/$1.json expect "${@:2}"
}

# attached_in_sessions HOOK: how many programs the server's children have on it.
attached_in_sessions() {
	local pid

	for pid in $(pgrep -P "$SERVER"); do
		cat "/proc/$pid/fdinfo/"* 2>/dev/null
	done | grep -cE "^(tp_name:.|tracepoint_name:.)$1\$" || true
}

# A kernel that can preempt a program keeps it from other tasks meanwhile, so there these are not shared.
assert_shared_unless_preempted() {
	printf '%s\n' 7.2 "$(uname -r)" | sort -CV &&
		! grep -qsE '(\(|preempt=)(none|voluntary)' /sys/kernel/debug/sched/preempt /proc/cmdline && return
	assert_equal "$(attached_in_sessions "$1")" 0
}

last_interval_lacks() {
	tail -n 2 "$BATS_TEST_TMPDIR/$1.json" | head -n 1 | grep -qv "$2"
}

sessions_are() {
	(($(pgrep -cP "$SERVER") == $1))
}

# bats test_tags=core
@test "two tenants count their own calls through one program, each with its own filter" {
	serve_start
	tenant_start web calls 300
	tenant_start db calls 77
	client_start web web syscall-latency
	client_start db db syscall-latency --syscall getsid
	assert_equal "$(attached_in_sessions sys_enter)" 0
	workload_run web db
	# A preempting kernel may skip a run, mostly a bystander's, while a trace starts or ends.
	client_expect web '.lost | del(.probe_skipped) | is({})' 'target | calls("getsid") | is(300)' 'target.syscalls | length | at_least(2)'
	workload_run db
	client_expect db '.lost | del(.probe_skipped) | is({})' '[target.syscalls[] | [.name, .count]] | is([["getsid", 154]])'
	wait_until server_is_idle
}

@test "traces of one container, and of what is around it, all get every call" {
	local i

	serve_start '[default]' 'max-traces = 8'
	tenant_start --cgroup pod/web web calls 500
	container_start --cgroup pod/db db calls 20
	for i in 1 2 3 4 5 6; do
		client_start "web-$i" web syscall-latency
	done
	client_start pod - syscall-latency --cgroup "$SANDBOX_CGROUP/pod"
	# A cgroup has four lanes; the others attach by themselves.
	assert_equal "$(attached_in_sessions sys_enter)" 2
	workload_run web db
	for i in 1 2 3 4 5 6; do
		client_expect "web-$i" '.lost | is({})' 'target | calls("getsid") | is(500)'
	done
	client_expect pod '.lost | is({})' 'target | calls("getsid") | is(520)'
}

@test "a tenant that floods its maps, is stopped or is killed costs another no call" {
	serve_start
	tenant_start web calls 20000
	tenant_start rude calls 10000 4
	client_start web web syscall-latency
	client_start flood rude syscall-latency --slower-than 1ns --ring-size 4K --map-size 1 --by thread
	client_start stopped rude syscall-latency --slower-than 1ns
	kill -STOP "$(pgrep -nP "$SERVER")"
	workload_run rude web
	kill -KILL "$(pgrep -nP "$SERVER")"
	workload_run rude web
	client_expect flood '.lost | length | at_least(1)'
	workload_run web
	client_expect web '.lost | is({})' 'target | calls("getsid") | is(60000)'
	wait_until server_is_idle
}

@test "a trace that takes over a slot gets nothing of the tenant who had it" {
	serve_start
	tenant_start web calls 100
	tenant_start db calls 7
	tenant_start cache calls
	client_start keeper cache syscall-latency
	client_start web web syscall-latency
	workload_run web
	client_expect web 'target | calls("getsid") | is(100)'
	wait_until sessions_are 1
	client_start db db syscall-latency
	workload_run web db
	client_expect db '[.targets[] | [.name, calls("getsid")]] | is([["db", 7]])'
	client_expect keeper 'target | calls("getsid") | is(0)'
}

@test "a call ends though its thread has been moved out of the container" {
	local sleeper

	serve_start
	tenant_start web sleeper 3600000
	sleeper=$(pid_of web)
	client_start web web syscall-latency --syscall nanosleep
	workload_release web
	wait_until process_waits_in "$sleeper" nanosleep
	echo "$sleeper" >"$CGROUP_MOUNT$SANDBOX_CGROUP/main/cgroup.procs"
	kill -USR1 "$sleeper"
	workload_await web
	client_expect web 'target | [calls("nanosleep"), .in_flight] | is([1, []])'
}

@test "a wait ends for a thread that was moved in and out while it slept" {
	local visitor

	serve_start
	tenant_start web calls
	client_start web web offcpu -i 100ms
	container_start visitor sleeper 3600000
	visitor=$(pid_of visitor)
	workload_release visitor
	wait_until process_waits_in "$visitor" nanosleep
	echo "$visitor" >"$CGROUP_MOUNT$SANDBOX_CGROUP/web/cgroup.procs"
	wait_until grep -q timed_sleep_ns "$BATS_TEST_TMPDIR/web.json"
	echo "$visitor" >"$CGROUP_MOUNT$SANDBOX_CGROUP/visitor/cgroup.procs"
	kill -USR1 "$visitor"
	workload_await visitor
	wait_until last_interval_lacks web timed_sleep_ns
	kill -TERM "${CLIENTS[web]}"
}

@test "waits pass the gate too, with no frame of it in their stacks" {
	serve_start
	tenant_start web naps 3
	tenant_start db naps 5
	client_start web web offcpu --wakers
	client_start db db offcpu
	assert_equal "$(attached_in_sessions 'sched_(switch|wakeup|waking)')" 0
	workload_run web db
	client_expect web '.lost | is({})' 'target | samples(passes("long_nap")) | is(3)'
	client_expect db '.lost | is({})' 'target | samples(passes("long_nap")) | is(5)'
	refute_matches "$BATS_TEST_TMPDIR/web.json" 'bpf'
}

# shellcheck disable=SC2016 # jq's variables
@test "a wait for a CPU is shared out as in a trace that sees every switch" {
	local name direct

	serve_start
	container_start web cpu-split 400
	container_start ticker sleeper 5 1000
	for name in one two three; do
		container_start "$name" cpu-split 600000
	done
	pin web ticker one two three
	set_weight one 50
	# Its waits then span fewer turns than a CPU's history has, so no share is an estimate.
	set_weight web 100
	client_start web - runq-latency --container web
	assert_equal "$(attached_in_sessions 'sched_(switch|wakeup|wakeup_new|migrate_task)')" 0
	trace_start runq-latency --container web --format json
	for name in ticker one two three; do
		workload_release "$name"
	done
	workload_run web
	TWIN_MAY_SHOW=yes trace_stop
	direct=$(jq -c '[.targets[0].delayed_by[] | {(.name // .kind): .total_ns}] | add' "$OUT")
	client_expect web '.lost | del(.probe_skipped) | is({})' 'target.wait.total_ns | at_least(300e6)' \
		'("one", "two", "three") as $name | target | behind($name) / '"$direct"'[$name] | near(1; 3)' \
		"target | behind(\"ticker\") - ($direct.ticker // 0) | fabs | between(0; 5e6)" \
		'target | behind("own threads") | between(0; 5e6)'
}

# bats test_tags=core
@test "a wait for a CPU that has not ended is timed by the right clock" {
	serve_start
	container_start web cpu-split 600000
	limit_cpu web 1
	workload_release web
	client_start web - runq-latency --container web
	let_time_pass 0.5
	client_expect web '(target | .throttled_ns + .waiting_ns) / .duration_ns | between(0.9; 1.02)'
}

# bats test_tags=full-core
@test "data that arrives is noted for the trace that follows its socket" {
	grep -qa btf_trace_sk_data_ready /sys/kernel/btf/vmlinux ||
		skip 'before Linux 6.3 the probes on sockets are not shared'
	serve_start
	pair_start tcp tcp,127.0.0.1,7001 lag=60 count=8
	pair_start unix unix,@web lag=60 count=8
	client_start tcp - net-latency --container tcp-caller
	client_start unix - net-latency --container unix-caller
	assert_equal "$(attached_in_sessions sk_data_ready)" 0
	pairs_run
	client_expect tcp 'target | peer | (.count | is(8)), (.unread_ns | at_least(8 * 3e7))'
	client_expect unix 'target | peer | (.count | is(8)), (.unread_ns | at_least(8 * 3e7))'
}

# bats test_tags=full-core
@test "two tenants and a stranger share a disk, and each tenant has its own requests" {
	local before

	serve_start
	disk_create
	process_start web/reader disk read "$DISK" 70 8
	process_start web/flusher disk flush "$DISK" 5
	process_start web/trimmer disk discard "$DISK" 3 64
	process_start db/forward disk forward "$DISK" 8 4
	process_start db/backward disk backward "$DISK" 8 4 1
	process_start stranger disk write "$DISK" 33 4
	client_start web - block-latency --cgroup "$SANDBOX_CGROUP/web" --device "$DISK"
	client_start db - block-latency --cgroup "$SANDBOX_CGROUP/db" --device "$DISK"
	assert_shared_unless_preempted 'block_.*'
	before=$(disk_counter 5)
	workload_run db/forward db/backward
	client_expect db "target | io(\"write\") | [.count, .bytes] | is([$(($(disk_counter 5) - before)), 65536])"
	workload_run stranger web/reader web/flusher web/trimmer stranger
	client_expect web '[target.io[] | [.op, .count, .bytes]] | sort
		| is([["discard", 3, 196608], ["flush", 5, 0], ["read", 70, 573440]])' 'target.in_flight | is([])'
}

# bats test_tags=full-core
@test "what the kernel's workers submit for a tenant is that tenant's" {
	serve_start
	volume_create
	volume_container_start web disk write /tmp/volume/web 3
	volume_container_start db disk buffered /tmp/volume/db 32 64
	workload_run web
	# So low that even the first is held back.
	cgroup_limit_writes "$SANDBOX_CGROUP/web" 4
	client_start web - block-latency --container web --device "$DISK"
	client_start db - block-latency --container db --device "$DISK"
	workload_run web db
	sync --file-system "$VOLUME"
	client_expect web 'target | io("write") | (.count | is(3)), (.throttled | between(1; 3))'
	! has_v2_io || client_expect db 'target | io("write").bytes | at_least(32 * 65536)'
}

# bats test_tags=full-core
@test "forks, signals and exits reach the tenant whose they are" {
	serve_start
	tenant_start web interrupted 7 5
	tenant_start db calls 10 2 3
	client_start web web syscall-latency
	client_start db db syscall-latency --by process
	assert_shared_unless_preempted '(signal_deliver|sched_process_(fork|exec|exit))'
	workload_run web db
	container_exec web unshare --user true
	client_expect web 'target | call("readv").errnos | is({EINTR: 7})' \
		'target | .moves[-1].inodes.user != .namespaces.user.ino'
	client_expect db '[.targets[] | calls("getsid") | select(. > 0)] | sort | is([10, 10, 10, 30])'
}

# bats test_tags=full-core
@test "a tenant's counters have its own slices, though the strangers' switches pass them by" {
	serve_start
	CAPABILITIES='"CAP_SYS_ADMIN"' container_start web counted 5000 500 0 300
	container_start stranger cpu-split 600000
	container_start other cpu-split 600000
	pin web stranger other
	client_start web - stat --container web
	assert_equal "$(attached_in_sessions sched_switch)" 0
	workload_release stranger
	workload_release other
	workload_run web
	client_expect web 'target.counters["task-clock"] | near(report["task-clock"]; 20)' \
		'target.counters["context-switches"] | near(report["context-switches"]; 2)' \
		'target.counters["page-faults"] | between(5000; report["page-faults"] + 20)' '.lost | is({})'
}

@test "a running process that is moved into a tenant brings no stranger's counts along" {
	local round

	(($(nproc) > 1)) || skip "needs two CPUs"
	serve_start
	container_start web calls
	container_start --no-gate spinner sh -c 'while :; do :; done'
	container_start --no-gate faulter sh -c 'while :; do counted 5000; done'
	pin spinner faulter
	client_start web - stat --container web -e page-faults
	for ((round = 0; round < 40; round++)); do
		pid_of spinner >"$CGROUP_MOUNT$SANDBOX_CGROUP/web/cgroup.procs"
		pid_of spinner >"$CGROUP_MOUNT$SANDBOX_CGROUP/spinner/cgroup.procs"
	done
	client_expect web 'target.counters["page-faults"] // 0 | between(0; 20)'
}
