# shellcheck shell=bash
# Starts, watches and stops one tracer at a time, in the same way whichever tool it is.
# Its output is left in $scratch/stdout and $scratch/stderr. Needs harness.sh.
: "${scratch:?}" "${cgroups:?}"

# Passes its input on, noting the time of a line that starts with "Tracing ".
note_announcement() {
	local line
	while IFS= read -r line; do
		[[ $line != 'Tracing '* ]] || echo "${EPOCHREALTIME/./}" >"$scratch/announced"
		printf '%s\n' "$line"
	done
}

# tracer_start COMMAND...
tracer_start() {
	local stderr

	echo 0 >"$scratch/announced"
	exec {stderr}> >(note_announcement >"$scratch/stderr")
	stderr_reader=$!
	# bash starts background jobs with SIGINT ignored.
	exec_in_cgroup tracer env --default-signal=INT "$@" </dev/null >"$scratch/stdout" \
		2>&"$stderr" &
	tracer=$!
	exec {stderr}>&-
}

# When the tracer printed "Tracing " to stderr, in microseconds since the epoch; 0 if it did not.
tracer_announced_us() {
	cat "$scratch/announced"
}

tracer_wait_until_announced() {
	while [[ $(tracer_announced_us) != [1-9]* ]]; do
		kill -0 "$tracer" 2>/dev/null || return 1
		sleep 0.05
	done
}

# The tools share no sign of being ready, so wait for a first probe and leave time for the rest.
tracer_wait_until_attached() {
	local deadline=$((SECONDS + 120))

	until [[ $(find "/proc/$tracer/fd" -lname 'anon_inode:*link*' \
		-o -lname 'anon_inode:*perf_event*' -o -lname 'anon_inode:*tracepoint*' 2>/dev/null) ]]; do
		kill -0 "$tracer" 2>/dev/null && ((SECONDS < deadline)) || return 1
		sleep 0.1
	done
	sleep 1
	kill -0 "$tracer" 2>/dev/null
}

# The peak resident memory of the tracer's processes, plus what their BPF maps and programs hold.
tracer_memory_kib() {
	sum_memory status VmHWM:
}

# The same, but what they hold now. A page that several map counts in part for each.
tracer_held_kib() {
	sum_memory smaps_rollup Pss:
}

# sum_memory FILE KEY: of each process, in /proc.
sum_memory() {
	local pid

	while read -r pid; do
		cat "/proc/$pid/$1" "/proc/$pid/fdinfo/"* 2>/dev/null || true
	done <"$cgroups/tracer/cgroup.procs" | awk -v key="$2" '
		$1 == key { kib += $2 }
		$1 == "memlock:" { bytes = $2 }
		$1 ~ /^(map|prog)_id:/ && !seen[$0]++ { kib += bytes / 1024; bytes = 0 }
		END { printf "%d\n", kib }'
}

# Asks for the result as Ctrl-C does, and insists after 30 s.
tracer_stop() {
	local deadline=$((SECONDS + 30))

	kill -INT "$tracer" 2>/dev/null || true
	while kill -0 "$tracer" 2>/dev/null && ((SECONDS < deadline)); do
		sleep 0.05
	done
	empty_cgroup "$cgroups/tracer"
	wait "$tracer" "$stderr_reader" || true
}
