#!/usr/bin/env bats
# Script frames in each view that has stacks, and on other kernels.

load lib/harness
load lib/scripts
load lib/serve
load lib/recording

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

@test "text and pictures hide the frames that dispatch, unless they are asked for" {
	local result=$BATS_TEST_TMPDIR/result label

	use_interpreter python debian
	label="Shop\.heavy \(known\.py:$(line_of heavy)\)_\[s\]"
	known_start split
	record_start --container "$APP" -F 999 -d 1
	trace_wait
	known_stop

	trace report "$RECORDING"
	assert_matches <(grep -A 1 SELF "$OUT") "^ (6[5-9]|7[0-9])\.[0-9]% +7[0-9]\.[0-9]%  $label\$"
	refute_matches "$OUT" 'EvalFrame|\[python3|python3.*lacks their symbols'
	trace report "$RECORDING" --format folded
	assert_matches "$OUT" ";main \(known\.py:[0-9]+\)_\[s\];split \(known\.py:[0-9]+\)_\[s\];$label [0-9]+\$"
	trace report "$RECORDING" --format folded --interpreter-frames
	assert_matches "$OUT" ';Py_RunMain;.*;_PyEval_EvalFrameDefault;<module> '
	trace report "$RECORDING" --format json
	expect '[target.stacks[].frames[] | select(.name == "_PyEval_EvalFrameDefault").dispatch] | unique | is([true])'
	trace report "$RECORDING" -o "$result.svg"
	assert_matches "$result.svg" "$label"
	assert_matches "$result.svg" "class='script shade"
	refute_matches "$result.svg" EvalFrame

	need_command go
	trace report "$RECORDING" -o "$result.pb.gz"
	go tool pprof -top -lines "$result.pb.gz" >"$OUT"
	assert_matches "$OUT" "Shop\.heavy_\[s\] /work/known\.py:$(line_of heavy)\$"
}

@test "why names the top function, and where a thread has hung since before the trace" {
	use_interpreter ruby debian
	known_start split
	trace why --container "$APP" -d 1
	assert_matches "$OUT" "top function is Shop#heavy \(known\.rb:$(line_of heavy)\), with (6[5-9]|7[0-9])"
	known_stop

	use_interpreter python debian
	KNOWN=odd.py known_start deadlock
	wait_until process_is "$(pid_of "$APP")" S
	trace why --container "$APP" -d 0.5 --format json
	expect_script '[target.stuck[] | functions[-1]] | is(["deadlock"])'
}

# bats test_tags=scripts-core
@test "a slow call has its script's frames, in a process that starts during the trace" {
	use_interpreter php debian
	debian_trace syscall-latency --slower-than 50ms --syscall clock_nanosleep --format json
	known_start naps "${SCRIPT_SECONDS:-1.5}"
	wait_until process_has_ended "$(pid_of "$APP")"
	trace_stop
	# The first few may come before the process is known.
	expect_script 'target.slow_calls | length | at_least(8)' '[target.slow_calls | sort_by(.end_ns)[3:][] | calls_in_turn(["rest", "usleep"])] | unique | is([true])'
}

@test "the first wait of a new process has its script's frames" {
	use_interpreter python debian
	debian_trace offcpu -i 300ms --format json
	known_start hang
	trace_await_lines 2
	trace_stop
	JQ_MODULE=scripts expect_lines 'last | target | blocked(calls_in_turn(["hang", "rest"]) | not) | is(0)'
}

@test "a tenant gets its script's frames, also with the first release's client" {
	use_interpreter python debian
	serve_start
	INTERPRETER_BIND+=(--bind "${SOCKET%/*}:${SOCKET%/*}:ro" --bind "${CLIENT%/*}:/client:ro")
	KNOWN=odd.py known_start sleepers
	trace_inside "$APP"
	trace profile -F 499 -d 0.5 --format json
	expect_script 'target | is_whole_and_named' 'target | share(runs("split")) | at_least(0.99)'
	trace offcpu -d 0.2 --format json
	expect_script 'target | samples(runs("sleeper_7")) | is(1)'

	need 'the first release' test -x "$BUILD/released/ctbpf"
	install "$BUILD/released/ctbpf" "$CLIENT"
	trace profile -F 499 -d 0.5 --format folded
	assert_matches "$OUT" ';Shop\.heavy \(known\.py:[0-9]+\)_\[j\]'
}

# on_this_kernel LANGUAGE: under emulation, so with few samples and no claim about their shares.
on_this_kernel() {
	use_interpreter "$1" debian
	known_start callback
	trace record --container "$APP" --with why,profile,syscall-latency --slower-than 1s -F 49 -d "${GO_SECONDS:-4}" --no-store --output "$RECORDING"
	known_stop
	report --view profile
	expect_script 'target | samples(.complete and calls_in_turn(["compare", "split", "heavy"]) and runs("main")) | at_least(10)' \
		"[target.stacks[] | select(runs(\"heavy\")) | frame_of(\"split\").line] | unique | is([$(line_of 'calls heavy')])" \
		"[target.stacks[] | frame_of(\"heavy\").name] | unique | is([\"$HEAVY\"])"

	known_start naps
	trace offcpu --container "$APP" -d 2 --format json
	known_stop
	expect_script 'target | samples(.complete and calls_in_turn(["long_nap", "rest"])) | at_least(3)'
}

# bats test_tags=core,arch-scripts
@test "Python's frames are walked on this kernel" {
	on_this_kernel python
}

# bats test_tags=scripts-core,arch-scripts
@test "Ruby's frames are walked on this kernel" {
	on_this_kernel ruby
}

# bats test_tags=scripts-core,arch-scripts
@test "PHP's frames are walked on this kernel" {
	on_this_kernel php
}

# bats test_tags=scripts-core,arch-compiled
@test "Java's frames are walked on this kernel" {
	on_this_kernel java
}

# bats test_tags=scripts-core,arch-compiled
@test "JavaScript's frames are walked on this kernel" {
	need 'Node.js 20' /usr/bin/node -e 'process.exit(+(parseInt(process.versions.node) < 20))'
	on_this_kernel javascript
}
