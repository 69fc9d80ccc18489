#!/usr/bin/env bats
# A second signal ends ctbpf wherever it is blocked, and nothing is left behind.

load lib/harness
load lib/recording
load lib/serve

PIPE=$BATS_TEST_TMPDIR/pipe

# A pipe that is full, and that nobody reads.
prepare() {
	mkfifo "$PIPE"
	exec 5<>"$PIPE"
	dd if=/dev/zero of="$PIPE" bs=4096 oflag=nonblock 2>/dev/null || true
}

# block_descriptor NUMBER: for the runs of ctbpf from now on.
block_descriptor() {
	trace_through sh -c "exec \"\$@\" $1>$PIPE" sh
}

has_taken_its_signals() {
	! grep -qsE '^ShdPnd:.*[1-9a-f]' "/proc/$1/status"
}

# ask_to_stop PID SIGNAL: returns when a next signal would be no mere repeat.
ask_to_stop() {
	kill "-$2" "$1"
	wait_until has_taken_its_signals "$1"
	let_time_pass 0.2
}

# signal_twice FIRST SECOND: only the second ends the tracer, and it leaves no process.
signal_twice() {
	ask_to_stop "$TRACER" "$1"
	process_is "$TRACER" RSD
	kill "-$2" "$TRACER"
	WAIT_SECONDS=2 trace_wait $((128 + $(kill -l "$2")))
	wait_until cgroup_is_empty "$TRACER_CGROUP"
}

@test "a second signal ends a trace whose output is blocked" {
	container_start web cpu-split 60000
	workload_release web
	block_descriptor 1
	trace_start profile -c web -i 50ms
	wait_until process_waits_in "$TRACER" pipe_write
	signal_twice INT INT
	trace_start syscall-latency -c web
	signal_twice TERM TERM
	trace_start record -c web -o - --no-store
	signal_twice INT TERM
}

@test "after one signal, a reader that comes back gets the whole result" {
	container_start web calls 1000
	block_descriptor 1
	trace_start syscall-latency -c web --format json
	workload_run web
	ask_to_stop "$TRACER" INT
	wait_until process_waits_in "$TRACER" pipe_write
	let_time_pass 0.5
	head -n 1 <&5 | tr -d '\0' >"$OUT"
	trace_wait
	expect 'target | calls("getsid") | is(1000)'
}

@test "a signal that is repeated at once counts as one" {
	container_start web calls
	block_descriptor 1
	trace_start syscall-latency -c web --format json
	# Apart by more than the kernel would merge, and with no process to start between them.
	nice -n -20 bash -c "kill -INT $TRACER; read -rt 0.002 <>$SANDBOX/silent; kill -INT $TRACER"
	let_time_pass 0.7
	head -n 1 <&5 | tr -d '\0' >"$OUT"
	trace_wait
	expect 'target.name | is("web")'
}

@test "a second signal ends a start that is blocked, and removes the file that it made" {
	container_start web calls
	block_descriptor 2
	trace_launch profile -c web -o "$BATS_TEST_TMPDIR/cpu.svg"
	wait_until process_waits_in "$TRACER" pipe_write
	[[ -e $BATS_TEST_TMPDIR/cpu.svg ]]
	signal_twice TERM INT
	[[ ! -e $BATS_TEST_TMPDIR/cpu.svg ]]

	trace_launch export -c web
	wait_until process_waits_in "$TRACER" pipe_write
	signal_twice TERM TERM

	mkfifo "$BATS_TEST_TMPDIR/unread"
	trace_launch stat -c web -o "$BATS_TEST_TMPDIR/unread"
	wait_until process_waits_in "$TRACER" 'wait_for_partner|fifo_open'
	signal_twice INT INT
}

@test "a second signal also kills a program that ignores the first" {
	block_descriptor 1
	trace_start syscall-latency -i 50ms -- sh -c 'trap "" INT TERM; exec sleep 600'
	wait_until pgrep --parent "$TRACER" --exact sleep
	wait_until process_waits_in "$TRACER" pipe_write
	signal_twice TERM TERM
}

@test "a command that does not trace ends at the first signal, or at the second if it ignored one" {
	block_descriptor 1
	trace_launch report "$BATS_TEST_DIRNAME/../samples/v1/all.rec"
	wait_until process_waits_in "$TRACER" pipe_write
	kill -TERM "$TRACER"
	trace_wait 143
	TRACER_COMMAND=(env --ignore-signal=INT "${TRACER_COMMAND[@]}")
	trace_launch list
	wait_until process_waits_in "$TRACER" pipe_write
	signal_twice INT INT
}

@test "a second signal ends a client whose server is silent, and a server whose log is blocked" {
	container_start web calls
	serve_start '[default]' 'all = host'
	kill -STOP "$SERVER"
	trace_launch profile --socket "$SOCKET" -c web
	wait_until process_waits_in "$TRACER" poll
	signal_twice INT INT

	block_descriptor 2
	trace_launch serve --policy "$POLICY" --socket "$BATS_TEST_TMPDIR/socket"
	wait_until process_waits_in "$TRACER" pipe_write
	[[ -S $BATS_TEST_TMPDIR/socket ]]
	assert_equal "$(grep -h ^CapPrm "/proc/$TRACER"/task/*/status | sort -u | wc -l)" 1
	signal_twice TERM TERM
	[[ ! -e $BATS_TEST_TMPDIR/socket ]]
}

store_has_a_partial_copy() {
	compgen -G "$STORE/*/partial-*" >/dev/null
}

# A program that takes a while to copy. Its end is a hole, which takes no room.
make_large_program() {
	LARGE=$BATS_TEST_TMPDIR/large
	cp "$BUILD/workloads/cpu-split" "$LARGE"
	truncate -s 200M "$LARGE"
}

# Stops it while it has a partial copy, so that the copy cannot end before the test goes on.
stop_copier() {
	POLL_SECONDS=0.001 wait_until store_has_a_partial_copy
	COPIER=$("$@")
	kill -STOP "$COPIER"
	wait_until process_is "$COPIER" T
	store_has_a_partial_copy
}

@test "a copy that is cut short leaves nothing in the store" {
	make_large_program
	trace_launch store add "$LARGE" --store "$STORE"
	stop_copier echo "$TRACER"
	kill -TERM "$TRACER"
	kill -CONT "$COPIER"
	trace_wait 143
	assert_equal "$(find "$STORE" -type f)" ''

	record_start -- "$LARGE" 60000
	stop_copier pgrep --parent "$TRACER" ctbpf-store
	kill -KILL "$TRACER"
	trace_wait 137
	kill -CONT "$COPIER"
	wait_until cgroup_is_empty "$TRACER_CGROUP"
	assert_equal "$(find "$STORE" -type f)" ''
}

@test "a recording whose copy into the store hangs ends at a second signal, and is readable" {
	container_start web cpu-split 60000
	workload_release web
	mkdir -p "$STORE"
	# The store writer's lock on the store then waits for this one.
	exec 6<"$STORE"
	flock 6
	record_start -c web -i 50ms 6<&-
	wait_until pgrep --parent "$TRACER" ctbpf-store
	await_step && await_step
	signal_twice INT INT
	report
	expect 'target.samples | at_least(1)'
}
