#!/usr/bin/env bats
# Formats, files and terminals.

load lib/harness

# on_terminal COLUMNS [VARIABLE=VALUE...]: from now on, all that ctbpf prints goes through a pty.
on_terminal() {
	need_command script
	# shellcheck disable=SC2016 # for the inner shell
	trace_through env TERM=xterm SHELL=/bin/bash "${@:2}" bash -c \
		'script --quiet --return --command "stty cols $0; exec ${*@Q}" /dev/null' "$1"
}

@test "JSON has its schema, command, start, duration and losses" {
	local command

	container_start web calls
	for command in profile syscall-latency; do
		trace "$command" -c web -d 0.1 --format json
		expect "[.schema, .command, .lost] | is([1, \"$command\", {}])" \
			'.duration_ns | at_least(100e6)' \
			'.start | test("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d)$")'
		(($(date --date "$(jq --raw-output .start "$OUT")" +%s) > EPOCHSECONDS - WAIT_SECONDS))
	done
}

@test "text has a table of calls with their errors by name, and histograms" {
	container_start web failing
	trace_round web syscall-latency -c web
	assert_matches "$OUT" '^web .*runc.* calls'
	assert_matches "$OUT" '^SYSCALL +CALLS +TOTAL +P50 +P99 +MAX +ERRORS'
	assert_matches "$OUT" '^chdir +60 .*20 ENOENT.*10 ENOTDIR'
	assert_matches "$OUT" '^getsid +40 '
	assert_matches "$OUT" 's +\.\. .*s +[0-9,]+ +█'
}

@test "text puts a 20 ms sleep in a bucket that holds 20 ms" {
	container_start web sleeper 20 11
	trace_round web syscall-latency -c web --syscall nanosleep
	assert_matches "$OUT" '^ *1[67](\.[0-9])? ms +\.\. +3[234](\.[0-9])? ms +[0-9]+ +█'
}

@test "-i prints text and folded results while the trace runs" {
	container_start web cpu-split 200
	trace_start profile -c web -F 999 -i 100ms --format folded
	workload_run web
	wait_until grep -q ';heavy;' "$OUT"
	trace_stop

	trace_start syscall-latency -c web -i 100ms
	workload_run web
	wait_until grep -q '^clock_gettime ' "$OUT"
	trace_stop
}

@test "-o writes to the file, in the format of its extension" {
	local result=$BATS_TEST_TMPDIR/result

	container_start web cpu-split 200
	trace_round web profile -c web -F 999 -o "$result.json"
	assert_equal "$(<"$OUT")" ''
	OUT=$result.json expect 'target | share(passes("heavy")) | at_least(0.5)'

	trace_round web profile -c web -F 999 -o "$result.folded"
	assert_matches "$result.folded" '^web;cpu-split;.*;heavy;.* [0-9]+$'
}

@test "--format wins over the extension, and the file's old contents go" {
	local result=$BATS_TEST_TMPDIR/result.folded

	container_start web calls
	seq 10000 >"$result"
	trace profile -c web -d 0.1 -o "$result" --format json
	OUT=$result expect '.command | is("profile")'
}

@test "a run that is refused leaves the output file as it was" {
	local result=$BATS_TEST_TMPDIR/result.json

	echo earlier >"$result"
	trace_fails 1 absent profile -c absent -o "$result"
	assert_equal "$(<"$result")" earlier
}

@test "there is no colour and no progress outside a terminal" {
	trace_through env TERM=xterm
	trace syscall-latency -- "$ROOTFS/bin/sleeper" 20 5
	assert_matches "$OUT" '█'
	refute_matches "$OUT" $'\e|\r'
	refute_matches "$ERR" $'\e|\r'
}

@test "a terminal gets colour, unless NO_COLOR is set" {
	on_terminal 80
	trace syscall-latency -- "$ROOTFS/bin/failing"
	assert_matches "$OUT" $'\e\\[[0-9;]*m'

	on_terminal 80 NO_COLOR=1
	trace syscall-latency -- "$ROOTFS/bin/failing"
	assert_matches "$OUT" '█'
	refute_matches "$OUT" $'\e\\[[0-9;]*m'
}

@test "binary pprof is not written to a terminal" {
	on_terminal 80
	trace_launch profile --format pprof -- true
	trace_wait 125
	assert_matches "$OUT" 'pprof is binary.* -o '
	refute_matches "$OUT" '^Tracing '
}

@test "bars fit the width of the terminal" {
	on_terminal 50 NO_COLOR=1
	trace syscall-latency -- "$ROOTFS/bin/calls" 1000
	assert_matches "$OUT" '█'
	refute_matches <(tr -d '\r' <"$OUT" | grep '█') '^.{51}'
}

@test "outside a UTF-8 locale the text is ASCII" {
	trace_through env LC_ALL=C
	trace syscall-latency -- "$ROOTFS/bin/calls" 1000
	assert_matches "$OUT" 's +\.\. .*s +[0-9,]+ +[[:punct:]]{5}'
	refute_matches "$OUT" '^[ -~]*$' --invert-match

	trace profile -F 999 -- "$ROOTFS/bin/cpu-split" 200
	assert_matches "$OUT" heavy
	refute_matches "$OUT" '^[ -~]*$' --invert-match
}

@test "--help goes to standard output and names the commands and their options" {
	trace --help
	assert_matches "$OUT" syscall-latency
	trace syscall-latency --help
	assert_matches "$OUT" --errors
	assert_matches "$OUT" --container
}
