# Recording into $RECORDING, with the store $STORE.

RECORDING=$BATS_TEST_TMPDIR/trace.rec
STORE=$BATS_TEST_TMPDIR/store

# record_start ARGS...
record_start() {
	trace_start record --output "$RECORDING" --store "$STORE" "$@"
}

# report ARGS...: in JSON, unless ARGS say otherwise.
report() {
	trace report "$RECORDING" --store "$STORE" --format json "$@"
}

recorded_ms() {
	"$CTBPF" report "$RECORDING" --format json 2>/dev/null | jq '.duration_ns / 1e6 | floor'
}

has_recorded_ms() {
	(($(recorded_ms) + 0 >= $1))
}

# await_step: returns when the step that is under way has been written.
await_step() {
	wait_until has_recorded_ms $(($(recorded_ms) + 1))
}

# record_on_a_disk_of SIZE: from now on.
record_on_a_disk_of() {
	RECORDING=$BATS_TEST_TMPDIR/small/trace.rec
	mkdir "${RECORDING%/*}"
	mount -t tmpfs -o "size=$1" small "${RECORDING%/*}"
	defer umount "${RECORDING%/*}"
}
