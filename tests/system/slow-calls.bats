#!/usr/bin/env bats
# syscall-latency --slower-than.

load lib/harness

# bats test_tags=full-core,arch
@test "each call over the limit is listed with its whole stack, and no other" {
	container_start web sleeper 20 5
	trace_round web syscall-latency --container web --syscall nanosleep,getsid \
		--slower-than 15ms --format json
	expect 'target | (.slow_calls | length) == calls("nanosleep")' \
		'target.slow_calls | length | is(5)' \
		'target.slow_calls[] | .name == "nanosleep" and .complete and passes("main")' \
		'target.slow_calls[].duration_ns | at_least(20e6)' \
		'target | .slow_calls[0].duration_ns == call("nanosleep").max_ns'
}

@test "a call under the limit is counted but not listed" {
	container_start web sleeper 20 5
	trace_round web syscall-latency --container web --syscall nanosleep --slower-than 1m \
		--format json
	expect 'target | calls("nanosleep") | is(5)' 'target.slow_calls | is([])'
}

@test "the text has each slow call, and their stack once, before the histograms" {
	container_start web sleeper 20 5
	trace_round web syscall-latency --container web --syscall nanosleep --slower-than 15ms
	assert_equal "$(grep -cE 's  nanosleep, until .* in sleeper \(pid' "$OUT")" 5
	assert_equal "$(grep -cE '^ +main$' "$OUT")" 1
	assert_equal "$(grep -oE '^(SYSCALL|Slow calls|nanosleep$)' "$OUT" | xargs)" 'SYSCALL Slow calls nanosleep'
}

# bats test_tags=arch
@test "a call that a signal ends has its error and its own stack" {
	trace syscall-latency --syscall rt_sigsuspend --slower-than 1us --format json -- \
		dash -c 'sleep 0.3 & wait'
	expect 'target.slow_calls[] | .errno == "EINTR" and .complete and (.frames | length) > 3'
}

@test "execve is not given the new program's stack" {
	trace syscall-latency --syscall execve --slower-than 1ns --format json -- env true
	expect 'target.slow_calls | map(select(.errno == null) | [.complete, .frames]) | is([[false, []]])'
}

@test "beyond the limit of the list, the slowest are kept and the rest counted" {
	container_start web calls 30000
	trace_round web syscall-latency --container web --syscall getsid --slower-than 1ns \
		--ring-size 32M --format json
	expect 'target.slow_calls | length | is(10000)' \
		'(target | 10000 + .slow_calls_omitted) + lost == (target | calls("getsid"))'
}
