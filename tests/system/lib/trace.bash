# Running ctbpf. Its standard output goes to the file $OUT, and its standard error to $ERR.

OUT=$BATS_TEST_TMPDIR/stdout
ERR=$BATS_TEST_TMPDIR/stderr
TRACER_CGROUP=$SANDBOX_CGROUP/tracer
TRACER_COMMAND=("$CTBPF")

# trace_through COMMAND...: from now on, ctbpf and its arguments are appended to COMMAND.
trace_through() {
	TRACER_COMMAND=("$@" "$CTBPF")
}

# From now on, runs a copy that the user can reach wherever the repository is.
trace_as_nobody() {
	install -m 755 "$CTBPF" "$SANDBOX/ctbpf"
	TRACER_COMMAND=(setpriv --reuid 65534 --regid 65534 --clear-groups "$SANDBOX/ctbpf")
}

# trace_launch ARGS...: starts ctbpf as $TRACER and returns at once.
trace_launch() {
	echo "+ ctbpf $*"
	TWIN_PATTERN='twin|getpriority'
	# These name whoever had the CPU, which the twin may truly have had. It must still be no target.
	[[ ! " $* " =~ \ (why|runq-latency)\  ]] || TWIN_PATTERN='"id":"[^"]*twin"|^[^ ]*twin |getpriority'
	: >"$OUT" 2>"$ERR"
	steal_watch_start
	cgroup_exec "$TRACER_CGROUP" "${TRACER_COMMAND[@]}" "$@" >"$OUT" 2>"$ERR" 3>&- 4>&- &
	TRACER=$!
}

# trace_start ARGS...: returns when the probes are live.
trace_start() {
	trace_launch "$@"
	wait_until trace_is_live_or_over
	assert_matches "$ERR" '^Tracing '
}

# watch_start ARGS...: for selectors that look at new cgroups. Keeps them inside the sandbox.
watch_start() {
	trace_start "$@" --under "$SANDBOX_CGROUP" --exclude twin
}

trace_is_live_or_over() {
	[[ $'\n'$(<"$ERR") == *$'\nTracing '* ]] || process_has_ended "$TRACER"
}

# trace_wait [STATUS]: waits until ctbpf ends by itself, and checks what holds for every run.
trace_wait() {
	local status=0

	wait_until process_has_ended "$TRACER"
	wait "$TRACER" || status=$?
	steal_watch_stop
	[[ $status == "${1:-0}" ]] || fail "ctbpf ended with status $status, not ${1:-0}"

	refute_matches "$ERR" '^libbpf|PROG LOAD LOG'
	if [[ -z ${TWIN_MAY_SHOW-} ]]; then
		process_is "$(<"$BOXES/twin/pid")" RSD || fail "the twin is not running"
		refute_matches "$OUT" "${TWIN_PATTERN:-twin|getpriority}"
	fi
}

# trace_stop [SIGNAL]
trace_stop() {
	kill "-${1:-INT}" "$TRACER" || fail "the trace ended before it was stopped"
	trace_wait 0
}

# trace ARGS...: a run that ends by itself, and well.
trace() {
	trace_launch "$@"
	trace_wait 0
}

# trace_round NAME ARGS...: traces one round of that workload.
trace_round() {
	trace_start "${@:2}"
	workload_run "$1"
	trace_stop INT
}

# trace_fails STATUS PATTERN ARGS...: ctbpf refuses, and its message matches in any letter case.
trace_fails() {
	trace_launch "${@:3}"
	trace_wait "$1"
	assert_matches "$ERR" "$2" --ignore-case
	refute_matches "$ERR" '^Tracing '
	[[ ! -s $OUT ]] || fail "a failure wrote to standard output"
}

# trace_await_lines COUNT: with -i and JSON, waits for that many results beyond those so far.
trace_await_lines() {
	wait_until file_has_lines "$OUT" $(($(wc -l <"$OUT") + $1))
}

file_has_lines() {
	(($(wc -l <"$1") >= $2))
}

# Some kernels run no probe for a few events. No count can be exact then, so a test that defers this
# and fails is run again, but only if its last trace stated that loss.
repeat_if_probes_were_skipped() {
	[[ -z ${EXPECTS_SKIPS-} ]] || return 0
	if grep -qsE '"probe_skipped": ?[1-9]|\(probe_skipped\)|cause="probe_skipped"} [1-9]' "$OUT" "$ERR"; then
		# shellcheck disable=SC2034 # bats reads it
		BATS_TEST_RETRIES=4
	fi
}
