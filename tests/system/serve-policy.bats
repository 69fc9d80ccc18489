#!/usr/bin/env bats
# The policy file of `ctbpf serve`.

load lib/harness
load lib/serve

@test "a refusal names its rule" {
	serve_start '[default]' 'max-frequency = 199' 'max-duration = 1s' '[container w*]' 'stat = none' 'max-traces = 1'
	tenant_start web calls
	trace_inside web
	trace_fails 1 '\[container w\*\] stat = none \(line 5\)' stat
	trace_fails 1 'stat = none' record -o - --with profile,stat
	trace_fails 1 '\[default\] max-frequency = 199 \(line 2\)' profile -F 200
	trace_fails 1 'max-duration = 1s' why
	trace_fails 1 'min-interval = 100ms \(built in\)' profile -i 10ms
	trace_fails 1 'at most --ring-size 16M' profile --ring-size 1G
	assert_matches "$SERVER_LOG" 'in web .*: refused: .*stat = none'

	trace_start syscall-latency --format json
	runc exec web /client/ctbpf list 2>"$BATS_TEST_TMPDIR/second" || true
	assert_matches "$BATS_TEST_TMPDIR/second" 'max-traces = 1 \(line 6\)'
	trace_wait 0
	assert_matches "$ERR" 'has ended the trace: .*max-duration = 1s'
	expect '.duration_ns | between(1e9; 3e9)'
}

@test "kernel stacks can be left out, and the client is told" {
	serve_start '[default]' 'kernel-stacks = no'
	tenant_start web calls 200000
	trace_inside web
	trace_round web profile -F 999 --format json
	assert_matches "$ERR" "leaves out the kernel's frames: .*line 2"
	expect 'target | samples(passes("main")) | at_least(5)' '[target.stacks[].frames[] | select(.kind == "kernel")] | is([])'
	trace_fails 1 'kernel-stacks = no' why
}

@test "host lets one container see another, with one probe and nothing more" {
	serve_start '[container monitor]' 'all = none' 'syscall-latency = host'
	tenant_start monitor calls
	tenant_start web calls 100
	trace_inside monitor
	trace_round web syscall-latency -c web --by process --format json
	expect 'target | [.container, .pid, .cgroup, calls("getsid")] | is(["web", 0, null, 100])'
	trace_fails 1 'all = none' profile -c web
	trace_fails 1 'all = none' list
	trace_inside web
	trace_fails 1 'syscall-latency = own' syscall-latency -c monitor
}

# bats test_tags=guest-only,full-core
@test "one container sees the whole machine's block latency" {
	serve_start '[container monitor]' 'all = none' 'block-latency = host'
	tenant_start monitor calls
	trace_inside monitor
	trace_start block-latency --host --format json
	dd if=/dev/vda of=/dev/null bs=4k count=50 iflag=direct status=none
	TWIN_MAY_SHOW=true trace_stop
	DISK_NAME=vda expect 'target("host") | io("read").count | is(50)'
	trace_fails 1 'all = none' syscall-latency --host
}

@test "SIGHUP reloads it and ends what it now forbids; a wrong file changes nothing" {
	serve_start '[default]' 'profile = none'
	tenant_start web calls 100
	trace_inside web
	policy_reload 'policy:3: expected none, own or host.*old policy stays' '[default]' 'profile = own' 'stat = all'
	policy_reload 'has no section' '# soon'
	trace_fails 1 'profile = none' profile

	trace_start syscall-latency --format json
	policy_reload reloaded '[default]' 'stat = none'
	workload_run web
	policy_reload reloaded '[label tier]' 'all = host' '[container web]' 'syscall-latency = none'
	trace_wait 1
	assert_matches "$ERR" 'its policy has changed'
	expect 'target | calls("getsid") | is(100)'
	trace profile -d 0.1
}

@test "the server does not start with a policy that is wrong, missing, or open to others" {
	policy_write '[default]' 'profil = none'
	trace_fails 1 "policy:2: 'profil' is no setting" serve --policy "$POLICY"
	policy_write
	chmod 666 "$POLICY"
	trace_fails 1 'others can write' serve --policy "$POLICY"
	trace_fails 1 'cannot read the policy' serve --policy /absent
	[[ ! -e $SOCKET ]]
}
