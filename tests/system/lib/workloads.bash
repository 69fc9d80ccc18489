# Steering the programs of tests/workloads, whichever way they were started.
#
# Each has a name and a "box": the directory $BOXES/NAME, which a container sees as /run/box. It
# holds the gate (see workload.h), the program's pid and its output.

BOXES=$SANDBOX/boxes

# box_create NAME: keeps what the test has already put there.
box_create() {
	mkdir -p "$BOXES/$1"
	mkfifo "$BOXES/$1/gate"
}

# pid_of NAME: its first process, as the tests see it.
pid_of() {
	echo "$(<"$BOXES/$1/pid")"
}

# process_start NAME WORKLOAD ARGS...: outside any container, in the cgroup $SANDBOX_CGROUP/NAME.
process_start() {
	box_create "$1"
	GATE=$BOXES/$1 cgroup_exec "$SANDBOX_CGROUP/$1" "$ROOTFS/bin/$2" "${@:3}" \
		&>"$BOXES/$1/log" 3>&- 4>&- &
	echo $! >"$BOXES/$1/pid"
	disown
	workload_wait_for "$1" ready
}

# workload_wait_for NAME FILE: waits for the file in its box, and fails if it dies instead.
workload_wait_for() {
	local file=$BOXES/$1/$2 pid

	pid=$(<"$BOXES/$1/pid")
	wait_until file_exists_or_process_ended "$file" "$pid"
	if [[ ! -e $file ]]; then
		echo "$1 ended without writing '$2'" >&2
		cat "$BOXES/$1/log" >&2
		return 1
	fi
}

file_exists_or_process_ended() {
	[[ -e $1 ]] || process_has_ended "$2"
}

# workload_release NAME: starts a round of work.
workload_release() {
	[[ ! -e $BOXES/$1/report ]] || rm "$BOXES/$1/report"
	printf g 1<>"$BOXES/$1/gate"
}

# workload_await NAME: waits for the round's end. In `expect`, `report` is then its report.
workload_await() {
	workload_wait_for "$1" report
	export REPORT=$BOXES/$1/report
}

# workload_run NAME...: one whole round of each, in turn.
workload_run() {
	local name

	for name; do
		workload_release "$name"
		workload_await "$name"
	done
}

# workload_quit NAME: lets it exit.
workload_quit() {
	printf q 1<>"$BOXES/$1/gate"
	wait_until process_has_ended "$(pid_of "$1")"
}
