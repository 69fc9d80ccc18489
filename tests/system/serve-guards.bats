#!/usr/bin/env bats
# What a tenant of `ctbpf serve` cannot get, and cannot cost the others.

load lib/harness
load lib/serve

# A neighbour whose name, threads, paths, functions and calls are all its own, on the tenant's CPU.
start_marked_neighbour() {
	install -D "$ROOTFS/bin/twin" "$BOXES/marked/marked-dir/marked-app"
	container_start --cgroup marked-parent/marked marked /run/box/marked-dir/marked-app
	workload_release marked
	container_start --cgroup marked-parent/hog marked-hog cpu-split 600000
	pin marked marked-hog
	workload_release marked-hog
}

# assert_clean FILE: it has nothing of the neighbours or the host, and no kernel address.
assert_clean() {
	refute_matches "$1" "marked|twin|getpriority|heavy|$SANDBOX|${SANDBOX_CGROUP#/}|/usr/|/sys/|ffff[89a-f][0-9a-f]{11}" --only-matching
	od -An -v -tx8 "$1" >"$1.words"
	refute_matches "$1.words" ' ff(ff[89a-f]|[1-9a-e])' --only-matching
}

# ask_for COMMANDS OPTIONS [MS]: as JSON without the brackets.
ask_for() {
	visit web ask "${3:-0}" "\"version\": 1, \"commands\": [$1], \"options\": [$2]" >"$OUT"
	assert_clean "$OUT"
}

# bats test_tags=full-core
@test "no byte of any result tells of a neighbour, the host's paths or the kernel's addresses" {
	start_marked_neighbour
	serve_start
	tenant_start --cgroup marked-parent/web web calls 100000000
	limit_cpu marked-parent 60
	pin web
	workload_release web
	# The runtime's own processes come and go in the container, with the host's files mapped.
	while runc exec web true; do :; done &>/dev/null 3>&- &
	ask_for '"why", "profile", "syscall-latency", "stat"' '["frequency", "999"], ["slower-than", "100us"], ["by", "thread"]' 1200
	kill $!
	assert_matches "$OUT" 'another container'
	assert_matches "$OUT" do_syscall_64
	assert_matches "$OUT" 'level [0-9]'
	refute_matches "$OUT" 'asm_sysvec|softirq|bpf_prog_[0-9a-f]{16}' --only-matching
	ask_for '"list"' ''
	assert_matches "$OUT" web
}

@test "no scope gets more, and no error tells what is there" {
	local scope there=$BATS_TEST_TMPDIR/there

	start_marked_neighbour
	serve_start
	tenant_start --host-pids --host-cgroups web calls
	for scope in '"container", "marked"' '"container", "m*"' '"pod", "*"' '"label", "*"' '"image", "*"' \
		"\"pid\", \"$(pid_of marked)\"" '"pid", "1"' '"pid", "2"' \
		"\"cgroup\", \"0:$(stat -c %i "$CGROUP_MOUNT$SANDBOX_CGROUP/marked-parent")\"" '"cgroup", "0:1"' '"cgroup", "/"' \
		"\"ns\", \"$(readlink "/proc/$(pid_of marked)/ns/mnt")\"" "\"ns\", \"/proc/$(pid_of marked)/ns/pid\"" \
		"\"pidns\", \"$(readlink "/proc/$(pid_of marked)/ns/pid")\"" '"all", ""' '"host", ""'; do
		ask_for '"profile"' "[$scope]"
		assert_matches "$OUT" 'policy.* profile = own \(built in\)'
	done
	ask_for '"profile"' '["container", "marked"]'
	cp "$OUT" "$there"
	ask_for '"profile"' '["container", "absent"]'
	cmp "$OUT" "$there"
	ask_for '"profile"' "[\"pid\", \"$(pid_of marked)\"]"
	cp "$OUT" "$there"
	ask_for '"profile"' '["pid", "2000000000"]'
	cmp "$OUT" "$there"

	for scope in '"debug-dir", "/etc"' '"store", "/etc"' '"output", "/tmp/x"' '"socket", "/x"' '"verbose", ""'; do
		ask_for '"profile"' "[$scope]"
		assert_matches "$OUT" 'the server has no option'
	done
	ask_for '"block-latency"' '["device", "/etc/passwd"]'
	assert_matches "$OUT" MAJOR:MINOR
	ask_for '"serve"' ''
	assert_matches "$OUT" 'cannot run'
	# Its own pid namespace is the host's, and so the neighbours'.
	ask_for '"syscall-latency", "profile"' "[\"ns\", \"$(readlink /proc/self/ns/pid)\"], [\"by\", \"thread\"]" 200
	assert_matches "$OUT" 'pid:\['
}

# bats test_tags=core
@test "a client that exits, and whose pid a neighbour then has, gains nothing" {
	local pid

	serve_start
	container_start marked calls
	kill -STOP "$SERVER"
	cgroup_exec "$SANDBOX_CGROUP/client" "$ROOTFS/bin/visitor" "$SOCKET" orphan \
		'"version": 1, "commands": ["list"]' >"$OUT" 2>"$ERR" 3>&- &
	pid=$!
	wait "$pid"
	(cgroup_exec "$SANDBOX_CGROUP/marked" "$ROOTFS/bin/visitor" - impostor "$pid" 3>&-)
	grep -q /marked "/proc/$pid/cgroup"
	kill -CONT "$SERVER"
	wait_until cgroup_is_empty "$SANDBOX_CGROUP/client"
	assert_matches "$OUT" 'not from the process and the user that connected'
	refute_matches "$OUT" marked
}

@test "clients that send garbage, stop reading, vanish or crowd in cost the others nothing" {
	local profile='"version": 1, "commands": ["profile"]' log=$BATS_TEST_TMPDIR/crowd

	serve_start '[server]' 'patience = 1s'
	tenant_start web calls 100
	tenant_start rude calls
	trace_inside web
	trace_start syscall-latency --format json

	visit rude say $'\x01garbage' >"$log"
	assert_matches "$log" malformed
	visit rude say "$(printf '[%.0s' {1..9000})" >"$log"
	assert_matches "$log" malformed
	visit rude say "$(printf '%040000d' 0)" >"$log"
	assert_matches "$log" 'longer than'
	visit rude say "{\"challenge\": \"guess\", $profile}" >"$log"
	assert_matches "$log" 'answer the challenge'
	visit rude ask 0 '"version": 2, "commands": ["list"]' >"$log"
	assert_matches "$log" 'has version 2'
	visit rude ask 0 "$profile, \"only\": 1" >"$log"
	assert_matches "$log" malformed

	visit rude deaf "$profile" 3>&- &
	wait_until grep -q 'in rude .*: cut short' "$SERVER_LOG"
	visit rude ask 60000 "$profile" >/dev/null 3>&- &
	wait_until log_has_more 'in rude .*: tracing' 1
	container_exec rude killall -KILL visitor
	wait_until grep -q 'in rude .*: the client has gone' "$SERVER_LOG"

	visit rude crowd 1000 >"$log" 3>&- &
	wait_until grep -q connected "$log"
	runc exec web /client/ctbpf list >"$log"
	assert_matches "$log" '^web '
	# 256 that have sent nothing yet, and its own few.
	(($(find "/proc/$SERVER/fd" -lname 'socket:*' | wc -l) < 264))

	workload_run web
	trace_stop
	expect 'target | calls("getsid") | is(100)' '.lost | is({})'
	wait_until server_is_idle
}

@test "a process that is neither on the host nor in a known container is refused" {
	serve_start
	trace_through unshare --pid --fork
	trace_fails 1 'neither the host nor a container' profile --socket "$SOCKET"
}

@test "the server keeps only the capabilities that it needs" {
	local needed=0x000001c0000840e4 set

	serve_start
	(($(</proc/sys/kernel/perf_event_paranoid) < 3)) || needed=$((needed | 1 << 21))
	for set in CapPrm CapEff CapBnd; do
		(((0x$(awk -v set="$set:" '$1 == set { print $2 }' "/proc/$SERVER/status") & ~needed) == 0))
	done
	assert_matches "/proc/$SERVER/status" $'^NoNewPrivs:\t1'
	server_is_idle
}
